"""The marks that a group of data must show: the audit's expectation, worked out apart from the code that draws."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from nablaframe.publish.figures.axes import Axis
from nablaframe.publish.figures.groups import Datum, Group
from nablaframe.publish.figures.keys import is_number, key_of
from nablaframe.publish.figures.layers import PLACEHOLDER
from nablaframe.publish.formats import format_value

MAX_DOTS = 2000  # past this, a series is one path
MAX_CELLS = 4096  # past this, a heatmap is one image


@dataclass(frozen=True, slots=True)
class Point:
    """A number, a category's key, or None where the mark spans the panel."""

    x: float | str | None
    y: float | str | None
    value: float | None = None


@dataclass(frozen=True, slots=True)
class Mark:
    """One element on the screen."""

    key: str
    kind: str
    panel: str
    series: str
    points: tuple[Point, ...]
    ev: str
    text: str | None = None
    link: str | None = None


def text_of(value: Any, spec: str) -> str:
    """As in prose, except that a figure may show that a value is missing."""
    if value is None:
        return "–"
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "−∞"
    return format_value(value, spec)


def bin_counts(group: Group, edges: Sequence[float]) -> list[int]:
    counts = [0] * (len(edges) - 1)
    for datum in group.data:
        if math.isfinite(datum.measure):
            counts[min(max(bisect_right(edges, datum.measure), 1), len(counts)) - 1] += 1
    return counts


def is_dense(group: Group) -> bool:
    limit = {"dot": MAX_DOTS, "heatmap": MAX_CELLS}.get(group.trace.layer.mark)
    return limit is not None and len(group.data) > limit


@dataclass(frozen=True)
class Plotter:
    """`labelled` holds the keys of the traces whose bars or cells have room for their values."""

    axes: Mapping[str, Axis]
    formats: Mapping[str, str]
    labels: Mapping[str, str]
    edges: tuple[float, ...]
    labelled: frozenset[str]

    def marks(self, group: Group, panel: str) -> Iterator[Mark]:
        kind = group.trace.layer.mark
        if kind == "table":
            return self._entries(group)
        if kind == "histogram":
            return self._bins(group, panel)
        if kind == "line":
            return self._line(group, panel)
        if is_dense(group):
            points = tuple(point for datum in group.data if (point := self._point(group, datum, datum.along)))
            return iter(
                [Mark(group.key, "cloud" if kind == "dot" else "raster", panel, group.series, points, group.ev)]
            )
        return (mark for i in range(len(group.data)) for mark in self._single(group, panel, i))

    def format_of(self, group: Group) -> str:
        trace = group.trace
        return self.formats.get(trace.measured, self.axes["color" if trace.column.value else trace.along].format)

    def entry_text(self, field: str, value: Any) -> str:
        """A number is renamed only as `field=number`: a bare `0` among the labels may mean another field's."""
        key = key_of(value)
        label = self.labels.get(f"{field}={key}", None if is_number(value) else self.labels.get(key))
        return text_of(value, self.formats.get(field, "")) if label is None else label

    def _point(self, group: Group, datum: Datum, along: Any) -> Point | None:
        trace = group.trace
        first, second = self.axes[trace.across].position(datum.across), self.axes[trace.along].position(along)
        value = float(datum.measure) if trace.column.value else None
        if second is None or (first is None and trace.layer.mark != "rule") or not math.isfinite(value or 0):
            return None
        return Point(first, second, value) if trace.along == "y" else Point(second, first, value)

    def _single(self, group: Group, panel: str, i: int) -> Iterator[Mark]:
        datum, layer, key = group.data[i], group.trace.layer, f"{group.key}/{i}"
        point = self._point(group, datum, datum.along)
        if point is None:
            return
        ev = " ".join(datum.refs)
        link = PLACEHOLDER.sub(lambda field: key_of(datum.record[field[1]].value), layer.link) or None
        yield Mark(key, "cell" if layer.mark == "heatmap" else layer.mark, panel, group.series, (point,), ev, link=link)
        low, high = self._point(group, datum, datum.low), self._point(group, datum, datum.high)
        if low and high:
            yield Mark(f"{key}/interval", "interval", panel, group.series, (low, high), " ".join(datum.interval_refs))
        if group.trace.key in self.labelled:
            text = text_of(datum.measure, self.format_of(group))
            yield Mark(f"{key}/label", "label", panel, group.series, (point,), ev, text)

    def _line(self, group: Group, panel: str) -> Iterator[Mark]:
        axis = self.axes[group.trace.across]
        rank = axis.times or {key: i for i, key in enumerate(axis.categories)}
        placed = [datum for datum in group.data if axis.position(datum.across) is not None]
        placed.sort(key=lambda datum: rank[key_of(datum.across)] if rank else float(datum.across))
        if points := tuple(point for datum in placed if (point := self._point(group, datum, datum.along))):
            yield Mark(group.key, "line", panel, group.series, points, group.ev)
        ends = [(self._point(group, datum, datum.low), self._point(group, datum, datum.high)) for datum in placed]
        outline: list[Point] = []
        for _, run in groupby(ends, all):  # a gap parts one outline from the next
            pairs = [(low, high) for low, high in run if low and high]
            outline += [*(low for low, _ in pairs), *(high for _, high in reversed(pairs))]
        if outline:
            yield Mark(f"{group.key}/band", "band", panel, group.series, tuple(outline), group.ev)

    def _bins(self, group: Group, panel: str) -> Iterator[Mark]:
        ev = group.ev
        for i, count in enumerate(bin_counts(group, self.edges)):
            if count:
                corners = (Point(self.edges[i], 0.0), Point(self.edges[i + 1], float(count)))
                yield Mark(f"{group.key}/{i}", "bin", panel, group.series, corners, ev)

    def _entries(self, group: Group) -> Iterator[Mark]:
        for i, datum in enumerate(group.data):
            for j, field in enumerate(group.trace.layer.show):
                value, ref = datum.record[field]
                if value is not None:
                    text = self.entry_text(field, value)
                    yield Mark(f"{group.key}/{i}/{j}", "entry", "", "", (), ref or datum.record.origin, text)
