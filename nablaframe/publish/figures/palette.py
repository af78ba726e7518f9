"""Series' styles. A name keeps its style through a report, and no two series of a figure differ by colour alone."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

_HUES = ("blue", "orange", "green", "purple", "red", "teal", "gold")
COLORS = (*_HUES, "grey", "ink")
SHAPES = ("circle", "square", "diamond", "triangle", "wedge", "plus", "cross", "tick")
DASHES = ("solid", "dashed", "dotted", "dash-dot", "long")
SIZES = ("small", "medium", "large")
NAMED_THINGS = ("null", "twin", "trained")
MAX_SERIES = len(_HUES) * len(DASHES)


@dataclass(frozen=True)
class Style:
    """An empty field is left to the palette."""

    color: str = ""
    shape: str = ""
    dash: str = ""
    size: str = ""
    hollow: bool = False


_FIXED = {
    "": Style("blue", "circle", "solid"),
    "trained": Style("blue", "circle", "solid"),
    "twin": Style("orange", "square", "dashed"),
    "null": Style("grey", "diamond", "dotted", hollow=True),
    "true": Style("green", "circle", "solid"),
    "false": Style("red", "cross", "dashed"),
}
_RULE = Style("ink", "tick", "dashed")


class Palette:
    """One per report."""

    def __init__(self) -> None:
        self._styles = dict(_FIXED)

    def assign(self, names: Sequence[str], chosen: Mapping[str, Style], rules: Sequence[str]) -> dict[str, Style]:
        """Styles for one figure's series. Those in `rules` are only drawn as reference rules."""
        styles: dict[str, Style] = {}
        # Names with a claim on a colour go first, so that a new name never takes it.
        for name in sorted(
            names, key=lambda n: (n not in _FIXED, n not in chosen, n not in self._styles, not _named_thing(n))
        ):
            taken = [style for other, style in styles.items() if other not in rules]
            style = _RULE if name in rules and name not in _FIXED else self._free_style(name, taken)
            if name in chosen:
                style = replace(style, **{key: value for key, value in vars(chosen[name]).items() if value})
            styles[name] = style
            if name not in rules:
                self._styles.setdefault(name, style)
        return {name: styles[name] for name in names}

    def _free_style(self, name: str, taken: Sequence[Style]) -> Style:
        colors, shapes, dashes = ([getattr(s, field) for s in taken] for field in ("color", "shape", "dash"))
        known = self._styles.get(name)
        if known is None or (known.color in colors and name not in _FIXED):
            known = _FIXED.get(_named_thing(name) or "?", Style(min(_HUES, key=colors.count)))
        shape, dash = min(
            itertools.product(SHAPES[:-1], DASHES),
            key=lambda pair: (
                sum(s.color == known.color and (s.shape == pair[0] or s.dash == pair[1]) for s in taken),
                shapes.count(pair[0]) + dashes.count(pair[1]),
                (pair[0] != known.shape) + (pair[1] != known.dash),
            ),
        )
        return replace(known, shape=shape, dash=dash)


def _named_thing(name: str) -> str:
    """`twin.carry` and `twin · frozen` are the twin's; `twin.null` is a null."""
    words = re.split(r"[\W_]+", name.lower())
    return next((thing for thing in NAMED_THINGS if thing in words), "")
