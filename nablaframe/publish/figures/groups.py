"""Records gathered by state, panel and series, and averaged where a layer says `over`, as in groups.js."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nablaframe.errors import UserError
from nablaframe.publish.figures.keys import key_of
from nablaframe.publish.figures.rows import Record
from nablaframe.publish.figures.traces import Trace
from nablaframe.publish.formula import apply

JOINT = " · "
When = tuple[str | None, ...]


@dataclass(slots=True)
class Datum:
    """`measure` lies along the trace's measured axis, or is a heatmap's colour."""

    across: Any
    along: Any
    measure: Any
    low: Any
    high: Any
    refs: tuple[str, ...]
    interval_refs: tuple[str, ...]
    record: Record


@dataclass(frozen=True)
class Group:
    """`when` has an option for each control, and `panel` a facet's key. None stands for all of them."""

    key: str
    trace: Trace
    when: When
    panel: str | None
    series: str
    each: str
    data: Sequence[Datum]

    @property
    def ev(self) -> str:
        """The containers behind a mark that stands for many values."""
        return " ".join(dict.fromkeys(datum.record.origin for datum in self.data))


def series_key(trace: Trace, value: object) -> str:
    return JOINT.join(part for part in (key_of(value) if trace.layer.series else "", trace.column.name) if part)


def groups_of(trace: Trace, facet: str) -> list[Group]:
    layer = trace.layer
    fields = (*trace.filters, facet, layer.series, layer.each)
    buckets: dict[tuple[str | None, ...], list[Record]] = {}
    for record in trace.records:
        bucket = tuple(None if (value := record[field].value) is None else key_of(value) for field in fields)
        buckets.setdefault(bucket, []).append(record)
    groups = []
    for i, ((*when, panel, value, each), records) in enumerate(buckets.items()):
        series = series_key(trace, value)
        data = list(_data(trace, records, series))
        if layer.over:
            data = _averaged(trace, data)
        elif layer.mark == "rule":
            data = list({key_of(datum.measure): datum for datum in data}.values())
        groups.append(Group(f"{trace.key}/{i}", trace, tuple(when), panel, series, each or "", data))
    return groups


def place_of(trace: Trace, datum: Datum) -> tuple[str, str]:
    """Two data of a group with the same place would be drawn on top of each other."""
    return key_of(datum.across), key_of(datum.along) if trace.column.value else ""


def _data(trace: Trace, records: Sequence[Record], series: str) -> Iterator[Datum]:
    layer, column = trace.layer, trace.column
    fields = (trace.field(trace.across), trace.field(trace.along), trace.measured, column.low, column.high)
    for record in records:
        across, along, measure, low, high = map(record.__getitem__, fields)
        cited = (record[layer.series].ref if isinstance(measure.value, str) else "", measure.ref, across.ref)
        # Dots and bars that name only one axis are laid out by series on the other.
        position = series if across.value is None and layer.mark in ("dot", "bar") else across.value
        refs, interval_refs = tuple(filter(None, cited)) or (record.origin,), tuple(filter(None, (low.ref, high.ref)))
        yield Datum(position, along.value, measure.value, low.value, high.value, refs, interval_refs, record)


def _averaged(trace: Trace, data: Sequence[Datum]) -> list[Datum]:
    places: dict[tuple[str, str], list[Datum]] = {}
    for datum in data:
        places.setdefault(place_of(trace, datum), []).append(datum)
    means = []
    for members in places.values():
        if len({tuple(member.record[field].value for field in trace.layer.over) for member in members}) < len(members):
            raise UserError.at(
                trace.layer.at,
                f"the mean at {members[0].refs[0]} would pool rows that differ in more than `over` names.",
                "Name the other field too: in `over`, or as `series`, `facet`, `where` or a control.",
            )
        mean, low, high = _summary([float(member.measure) for member in members], trace.layer.spread)
        refs = tuple(member.refs[0] for member in members)
        along = members[0].along if trace.column.value else mean
        means.append(replace(members[0], along=along, measure=mean, low=low, high=high, refs=refs, interval_refs=refs))
    return means


def _summary(values: list[float], spread: str) -> tuple[float, float | None, float | None]:
    """One diverged seed leaves a gap: a mean of the others would hide it."""
    if not all(map(math.isfinite, values)):
        return math.nan, None, None
    mean = apply("mean", values)
    if spread == "none" or len(values) < 2:
        return mean, None, None
    if spread == "range":
        return mean, min(values), max(values)
    half = apply("std", values) / (math.sqrt(len(values)) if spread == "se" else 1)
    return mean, mean - half, mean + half
