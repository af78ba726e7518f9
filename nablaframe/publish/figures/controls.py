"""Controls with their options known, the states that they span, and a custom figure's reference cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nablaframe.errors import UserError
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.declaration import MAX_OPTIONS, DeclaredControl
from nablaframe.publish.figures.groups import When
from nablaframe.publish.figures.keys import field_label, is_number, key_label, key_of, ordered_keys, spellings
from nablaframe.publish.figures.marks import text_of
from nablaframe.publish.figures.rows import Row
from nablaframe.publish.figures.traces import Trace

_MOST_RADIOS = 5
State = dict[str, str]


@dataclass(frozen=True)
class Control:
    name: str
    kind: str
    label: str
    options: tuple[str, ...]
    labels: tuple[str, ...]
    default: str
    play: bool

    def option(self, text: str, at: str) -> str:
        for key in spellings(text):
            if key in self.options:
                return key
        raise UserError.at(at, f"the control `{self.name}` has no option `{text}`.", suggest(text, self.options))


@dataclass(frozen=True)
class Case:
    """In `state`, the figure must compute `shows`."""

    state: State
    shows: Mapping[str, float]


def control_of(
    declared: DeclaredControl, traces: Sequence[Trace], labels: Mapping[str, str], formats: Mapping[str, str]
) -> Control:
    name, options = declared.name, declared.options
    if declared.filters:
        found = ordered_keys(value for trace in traces if name in trace.fields for value in trace.values(name))
        options = (
            tuple(Control(name, "", "", found, (), "", False).option(text, declared.at) for text in options) or found
        )
    if len(options) > MAX_OPTIONS:
        raise UserError.at(
            declared.at, f"`{name}` has {len(options):,} values; a control offers {MAX_OPTIONS:,} at most."
        )

    def label(key: str) -> str:
        try:
            return text_of(float(key), formats[name])
        except (KeyError, ValueError):
            return key_label(name, key, labels)

    kind = declared.kind or ("radio" if len(options) <= _MOST_RADIOS else "select")
    title = declared.label or field_label(name, labels)
    control = Control(name, kind, title, options, tuple(map(label, options)), "", declared.play)
    # A slider that plays opens at its end, where the story's outcome is.
    default = control.option(declared.default, declared.at) if declared.default else options[-1 if declared.play else 0]
    return Control(**{**vars(control), "default": default})


def covering_states(controls: Sequence[Control], whens: Iterable[When], also: Iterable[State]) -> list[State]:
    """The default state, and enough others to show every group of data and every option."""
    names, defaults = [control.name for control in controls], [control.default for control in controls]
    states = {tuple(defaults): None} | {tuple(state[name] for name in names): None for state in also}
    for when in whens:
        state = tuple(default if option is None else option for option, default in zip(when, defaults, strict=True))
        states[state] = None
    for i, control in enumerate(controls):
        seen = {state[i] for state in states}
        states |= {
            (*defaults[:i], option, *defaults[i + 1 :]): None for option in control.options if option not in seen
        }
    return [dict(zip(names, state, strict=True)) for state in states]


def case_of(row: Row, controls: Sequence[Control], at: str) -> Case:
    node: dict[str, Any] = row.node if isinstance(row.node, dict) else {}
    state, shows = node.get("state"), node.get("shows")
    if not (isinstance(state, dict) and isinstance(shows, dict) and shows and all(map(is_number, shows.values()))):
        shape = '{"state": {CONTROL: OPTION}, "shows": {NAME: NUMBER}}'
        raise UserError.at(at, f"{row.ref} is not a reference case.", f"Each is {shape}.")
    names = [control.name for control in controls]
    for name in state.keys() - names:
        raise UserError.at(at, f"{row.ref} sets `{name}`, which is no control.", suggest(name, names))
    return Case(
        {c.name: c.option(key_of(state[c.name]), at) if c.name in state else c.default for c in controls}, shows
    )
