"""What a `figure` block declares: the files it reads, its controls, and the marks that it must show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from nablaframe.errors import UserError
from nablaframe.publish.figures.block import Block
from nablaframe.publish.figures.keys import key_of
from nablaframe.publish.figures.layers import LAYER_KEYS, Layer, Source, read_layers, read_source
from nablaframe.publish.figures.palette import COLORS, DASHES, SHAPES, SIZES, Style

MAX_OPTIONS = 10_000
_FIGURE_KEYS = (
    *("id", "title", "caption", "description", "wide", "height", "illustration", "layers", "facet", "controls"),
    *("axes", "labels", "formats", "styles", "script", "reads", "loads", "cases", "state"),
)
_NAME = re.compile(r"[A-Za-z][\w-]*")
_FILTER = re.compile(r"(pct|points|digits|sig|sci)(?:\((\d{1,2})\))?")
_FILTERS = {"pct": ("%", 1), "points": ("p", 1), "digits": ("f", 2), "sig": ("g", 3), "sci": ("e", 1)}


@dataclass(frozen=True)
class DeclaredAxis:
    label: str | None
    scale: str
    format: str
    domain: tuple[float, ...]
    order: tuple[str, ...]
    free: bool
    dates: str
    at: str


@dataclass(frozen=True)
class DeclaredControl:
    """It filters rows by the field `name`, or, without `filters`, only hands its option to a script."""

    name: str
    filters: bool
    label: str
    kind: str
    options: tuple[str, ...]
    default: str
    play: bool
    at: str


@dataclass(frozen=True)
class Declaration:
    id: str
    title: str
    caption: str
    title_line: int
    caption_line: int
    at: str
    description: str
    wide: bool
    height: int | None
    illustration: bool
    layers: tuple[Layer, ...]
    facet: str
    controls: tuple[DeclaredControl, ...]
    axes: Mapping[str, DeclaredAxis]
    labels: Mapping[str, str]
    formats: Mapping[str, str]
    styles: Mapping[str, Style]
    script: str | None
    reads: Mapping[str, Source]
    loads: Mapping[str, Source]
    cases: Source | None
    state: tuple[str, ...]

    @property
    def is_table(self) -> bool:
        return any(layer.mark == "table" for layer in self.layers)


def declare(text: str, file: str, line: int) -> Declaration:
    """Read a figure block, whose first line is `line` of `file`."""
    block = Block.parse(text, file, line)
    block.allow((*_FIGURE_KEYS, *(("data", "where", "dims") if "layers" in block else LAYER_KEYS)))
    block.require("id", "It names the figure in links, as in `id: fig-loss`.")
    block.require("title", "State the figure's finding.")
    axes, labels, formats, styles, reads, loads = map(
        block.child, ("axes", "labels", "formats", "styles", "reads", "loads")
    )
    axes.allow(("x", "y", "color"))
    declaration = Declaration(
        id=block.text("id"),
        title=block.text("title"),
        caption=block.text("caption"),
        title_line=block.line("title"),
        caption_line=block.line("caption"),
        at=block.where(),
        description=block.text("description"),
        wide=block.flag("wide"),
        height=block.integer("height", 60, 2000),
        illustration=block.flag("illustration"),
        layers=read_layers(block),
        facet=block.text("facet"),
        controls=tuple(map(_control, block.children("controls", short_for="field"))),
        axes={name: _axis(axes.child(name, short_for="scale")) for name in ("x", "y", "color")},
        labels={name: labels.text(name) for name in labels.names()},
        formats={name: _format(formats, name) for name in formats.names()},
        styles={name: _style(styles.child(name)) for name in styles.names()},
        script=block.text("script") or None,
        reads={name: read_source(reads, name) for name in reads.names()},
        loads={name: read_source(loads, name) for name in loads.names()},
        cases=read_source(block, "cases") if "cases" in block else None,
        state=block.texts("state"),
    )
    _check(declaration, block)
    if block.findings:
        raise UserError(*dict.fromkeys(block.findings))
    return declaration


def _check(declaration: Declaration, block: Block) -> None:
    if declaration.id and not _NAME.fullmatch(declaration.id):
        block.fault("id", "an id starts with a letter, and has only letters, digits, - and _.")
    if declaration.illustration and "illustration" not in declaration.title.lower():
        block.fault("title", "a figure with made-up data must say so.", 'Start its title with "Illustration:".')
    names = [control.name for control in declaration.controls]
    if len(set(names)) < len(names):
        block.fault("controls", "two controls have the same name.")
    if declaration.is_table and (len(declaration.layers) > 1 or declaration.facet):
        block.fault("layers", "a table has no facets and no other layers.")
    if declaration.script:
        if not declaration.layers and not declaration.cases:
            block.require("description", "Say what the figure shows, for readers without scripts.")
        return
    for key in ("reads", "loads", "cases", "state"):
        if key in block:
            block.fault(key, f"`{key}` is for a figure with a `script`.", "A chart names its evidence in `data`.")
    if not all(control.filters for control in declaration.controls):
        block.fault("controls", "each control of a chart needs a `field`.")


def _format(block: Block, key: str) -> str:
    """The prose's filters, such as `points(0) | signed`, as the spec that `format_value` takes."""
    names = [name.strip() for name in block.text(key).split("|") if name.strip()]
    kind = ""
    for name in names:
        if match := _FILTER.fullmatch(name):
            letter, digits = _FILTERS[match[1]]
            kind = f".{max(int(match[2] or digits), int(letter == 'g'))}{letter}"
        elif name not in ("signed", "commas"):
            block.fault(
                key, f"`{name}` is not a format.", f"Use {', '.join(_FILTERS)}, commas or signed, as in pct(0)."
            )
    return "+" * ("signed" in names) + "," * ("commas" in names) + kind


def _axis(block: Block) -> DeclaredAxis:
    block.allow(("label", "scale", "format", "domain", "order", "free", "dates"))
    scale = block.choice("scale", ("linear", "log", "category", "time"), "time" if "dates" in block else "")
    domain = block.numbers("domain")
    if domain and (len(domain) != 2 or domain[0] >= domain[1] or (scale == "log" and domain[0] <= 0)):
        block.fault("domain", "a domain is [least, greatest], and above zero on a log scale.")
    label = block.text("label") if "label" in block else None
    order, free = block.texts("order"), block.flag("free")
    return DeclaredAxis(label, scale, _format(block, "format"), domain, order, free, block.text("dates"), block.where())


def _style(block: Block) -> Style:
    block.allow(("color", "shape", "dash", "size", "hollow"))
    return Style(
        color=block.choice("color", COLORS),
        shape=block.choice("shape", SHAPES),
        dash=block.choice("dash", DASHES),
        size=block.choice("size", SIZES),
        hollow=block.flag("hollow"),
    )


def _control(block: Block) -> DeclaredControl:
    block.allow(("field", "name", "label", "type", "options", "min", "max", "step", "default", "play"))
    if ("field" in block) == ("name" in block):
        block.fault(None, "a control has a `field` (or, in a figure with a script, a `name`).")
    stepped = any(key in block for key in ("min", "max", "step"))
    play = block.flag("play")
    kind = block.choice("type", ("radio", "select", "slider", "button"), "slider" if play or stepped else "")
    if "name" in block and not stepped:
        block.require("options", "List them, or give `min`, `max` and `step`.")
    if play and kind != "slider":
        block.fault("play", "only a slider can play.")
    options = _steps(block) if stepped else block.texts("options")
    name = block.text("field") or block.text("name")
    label, default = block.text("label"), block.text("default")
    return DeclaredControl(name, "field" in block, label, kind, options, default, play, block.where())


def _steps(block: Block) -> tuple[str, ...]:
    least, most, step = block.number("min"), block.number("max"), block.number("step")
    step = 1.0 if step is None else step
    if least is None or most is None or step <= 0 or not 0 < (most - least) / step < MAX_OPTIONS:
        block.fault(None, f"`min`, `max` and `step` must give from 2 to {MAX_OPTIONS:,} options.")
        return ()
    start, stop, stride = (Decimal(repr(number)) for number in (least, most, step))
    return tuple(key_of(float(start + stride * i)) for i in range(int((stop - start) / stride) + 1))
