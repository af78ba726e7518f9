"""A declaration's layers: each takes rows from a source, and says which fields place its marks."""

import re
from dataclasses import dataclass

from nablaframe.publish.figures.block import Block
from nablaframe.publish.figures.keys import spellings

_COMMON = ("mark", "data", "where", "dims")
_PLACED = ("x", "y", "series", "name", "show")
_SPREAD = ("low", "high", "over", "spread")
_KEYS_OF = {
    "line": (*_PLACED, *_SPREAD, "each"),
    "dot": (*_PLACED, *_SPREAD, "link"),
    "bar": (*_PLACED, *_SPREAD, "link"),
    "rule": _PLACED,
    "histogram": ("x", "series", "name", "bins"),
    "heatmap": ("x", "y", "value", "over", "show", "link"),
    "table": ("columns",),
}
LAYER_KEYS = tuple(dict.fromkeys((*_COMMON, *(key for keys in _KEYS_OF.values() for key in keys))))
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_LINK = re.compile(r"#|https://|[\w{}-]+\.html($|#)")


@dataclass(frozen=True)
class Source:
    """`PATH#POINTER`, where `*` and `{field}` match in both halves."""

    path: str
    pointer: str
    dims: tuple[str, ...]
    at: str


@dataclass(frozen=True)
class Condition:
    field: str
    among: tuple[str, ...]
    without: tuple[str, ...] = ()
    least: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class Column:
    """The fields behind one series, or behind one set of series. An absent field is empty."""

    x: str
    y: str
    value: str
    low: str
    high: str
    name: str


@dataclass(frozen=True)
class Layer:
    mark: str
    source: Source
    where: tuple[Condition, ...]
    columns: tuple[Column, ...]
    series: str
    over: tuple[str, ...]
    spread: str
    each: str
    bins: int | None
    link: str
    show: tuple[str, ...]
    at: str

    @property
    def carried(self) -> tuple[str, ...]:
        """The fields that a mark keeps beside its position."""
        return tuple(dict.fromkeys((*self.show, *PLACEHOLDER.findall(self.link))))


def read_source(block: Block, key: str, dims: tuple[str, ...] = ()) -> Source:
    path, _, pointer = block.text(key).partition("#")
    return Source(path, pointer, dims, block.where(key))


def read_layers(figure: Block) -> tuple[Layer, ...]:
    if "layers" not in figure:
        return () if "script" in figure and "mark" not in figure else (_layer(figure, figure, alone=True),)
    blocks = figure.children("layers")
    if not blocks:
        figure.fault("layers", "`layers` is empty.")
    for block in blocks:
        block.allow(LAYER_KEYS)
    return tuple(_layer(block, figure, alone=len(blocks) == 1) for block in blocks)


def _layer(block: Block, figure: Block, *, alone: bool) -> Layer:
    block.require("mark", f"Choose from: {', '.join(_KEYS_OF)}.")
    mark = block.choice("mark", _KEYS_OF)
    for key in block.names():
        if mark and key in LAYER_KEYS and key not in (*_COMMON, *_KEYS_OF[mark]):
            block.fault(key, f"a {mark} takes no `{key}`.", f"It takes: {', '.join(_KEYS_OF[mark])}.")
    owner = block if "data" in block else figure
    owner.require("data", "Name a file in evidence/, as in `data: results.json#/rows`.")
    where = _conditions(owner.child("where")) + (() if owner is block else _conditions(block.child("where")))
    link = block.text("link")
    if link and not _LINK.match(link):
        block.fault("link", "a link starts with #, https:// or a page's name.")
    if "over" in block and "low" in block:
        block.fault("over", "`over` computes its own interval.", "Remove `low` and `high`, or `over`.")
    return Layer(
        mark=mark,
        source=read_source(owner, "data", block.texts("dims") or owner.texts("dims")),
        where=where,
        columns=_columns(block, mark, alone=alone),
        series=block.text("series"),
        over=block.texts("over"),
        spread=block.choice("spread", ("range", "sd", "se", "none"), "none" if mark == "heatmap" else "range"),
        each=block.text("each"),
        bins=block.integer("bins", 1, 500),
        link=link,
        show=block.texts("columns") or block.texts("show"),
        at=block.where("mark"),
    )


def _conditions(block: Block) -> tuple[Condition, ...]:
    def keys(owner: Block, key: str) -> tuple[str, ...]:
        return tuple(spelling for text in owner.texts(key) for spelling in spellings(text))

    def condition(field: str) -> Condition:
        if not block.is_mapping(field):
            return Condition(field, keys(block, field))
        test = block.child(field)
        test.allow(("not", "min", "max"))
        return Condition(field, (), keys(test, "not"), test.number("min"), test.number("max"))

    return tuple(map(condition, block.names()))


def _columns(block: Block, mark: str, *, alone: bool) -> tuple[Column, ...]:
    for key in {"line": "xy", "heatmap": "xy", "histogram": "x", "table": ("columns",)}.get(mark, ""):
        block.require(key, "Name a field of the rows.")
    xs, ys, lows, highs = map(block.texts, ("x", "y", "low", "high"))
    if mark in ("dot", "bar", "rule") and not xs and not ys:
        block.fault(None, f"a {mark} needs `x` or `y`.")
    if mark == "rule" and xs and ys:
        block.fault(
            "y", "a rule has `x` or `y`, not both.", "For one reference per category, use a dot with shape tick."
        )
    several = max(xs, ys, key=len)
    count = max(len(several), 1)
    if min(len(xs), len(ys)) > 1 or (mark == "heatmap" and count > 1):
        block.fault("y", "only one of `x` and `y` can be a list, and in a heatmap neither.")
        return ()
    if (lows or highs) and not len(lows) == len(highs) == count:
        block.fault("low", f"`low` and `high` each need {count} field(s), one for each column.")
        return ()
    if "name" in block and count > 1:
        block.fault("name", "several columns are named by their fields.", "Rename them under `labels`.")

    def nth(fields: tuple[str, ...], i: int) -> str:
        return fields[min(i, len(fields) - 1)] if fields else ""

    # "*" stands for the measured field, which is known only once the axes' scales are.
    unnamed = "" if "series" in block or mark == "heatmap" or (alone and xs and ys) else "*"
    value = block.text("value", "value" if mark == "heatmap" else "")
    names = several if count > 1 else (block.text("name", unnamed),)
    return tuple(Column(nth(xs, i), nth(ys, i), value, nth(lows, i), nth(highs, i), names[i]) for i in range(count))
