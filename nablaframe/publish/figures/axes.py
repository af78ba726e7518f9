"""A chart's axes: their scales and categories, and whether the data fits on them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.publish.figures.dates import read_dates
from nablaframe.publish.figures.declaration import Declaration
from nablaframe.publish.figures.groups import Group
from nablaframe.publish.figures.keys import field_label, is_number, key_label, key_of, ordered_keys
from nablaframe.publish.figures.traces import Trace, is_categorical

_BINS = 20


@dataclass(frozen=True)
class Axis:
    scale: str
    label: str
    format: str
    domain: tuple[float, ...]
    free: bool
    categories: tuple[str, ...]
    labels: tuple[str, ...]
    times: Mapping[str, float]  # on a time axis, each date's seconds since 1970

    def position(self, value: Any) -> float | str | None:
        """None for a value that has no place, and so leaves a gap."""
        if value is None:
            return None
        if self.scale == "category":
            return key_of(value)
        if self.scale == "time":
            return self.times[key_of(value)]
        return float(value) if math.isfinite(value) else None


def times_of(declaration: Declaration, traces: Sequence[Trace]) -> dict[str, float]:
    """The dates along x, if it is a time axis: by itself where lines or dots stand on dates."""
    declared = declaration.axes["x"]
    fits = all(
        trace.layer.mark == "rule" or (trace.layer.mark in ("line", "dot") and trace.along == "y") for trace in traces
    )
    for name, axis in declaration.axes.items():
        if axis.scale == "time" and (name != "x" or axis.domain or not fits):
            raise UserError.at(axis.at, "a time axis is the x of lines, dots and rules, and takes no `domain`.")
    required = declared.scale == "time"
    if not required and (declared.scale or declared.order or not fits or not is_categorical("x", declaration, traces)):
        return {}
    texts = list(dict.fromkeys(key_of(value) for trace in traces for value in trace.values(trace.column.x)))
    return read_dates(texts, declared.dates, declared.at, required=required) if texts else {}


def scale_of(axis: str, declaration: Declaration, traces: Sequence[Trace]) -> str:
    forced = axis != "color" and any(
        trace.layer.mark == "heatmap"
        or (
            axis == trace.across
            and (trace.layer.mark == "bar" or (trace.layer.mark == "dot" and not trace.field(axis)))
        )
        for trace in traces
    )
    if forced or (axis != "color" and is_categorical(axis, declaration, traces)):
        return "category"
    return "log" if declaration.axes[axis].scale == "log" else "linear"


def type_faults(traces: Sequence[Trace], scales: Mapping[str, str]) -> Iterator[Finding]:
    for trace in traces:
        layer = trace.layer
        numeric = [trace.field(axis) for axis, scale in scales.items() if scale in ("linear", "log")]
        if layer.over or trace.column.low or layer.mark in ("bar", "histogram"):
            numeric += [trace.measured, trace.column.low, trace.column.high]
            if scales[trace.along] == "category" and not trace.column.value:
                yield Finding(
                    layer.at, f"this {layer.mark} measures along {trace.along}, which is an axis of categories."
                )
        for field in filter(None, dict.fromkeys(numeric)):
            for cell in (record[field] for record in trace.records):
                if cell.value is not None and not (is_number(cell.value) and _fits_a_float(cell.value)):
                    yield Finding(
                        layer.at,
                        f"`{field}` must be a number, and {cell.ref or 'one row'} is {key_of(cell.value)[:40]!r}.",
                        "Leave such rows out with `where`, or give the axis `scale: category`.",
                    )
                    break


def _fits_a_float(number: float) -> bool:
    return isinstance(number, float) or number.bit_length() < 1000


def _values(axis: str, groups: Sequence[Group]) -> Iterator[tuple[Group, Any]]:
    for group in groups:
        if axis == "color":
            values = [datum.measure for datum in group.data if group.trace.column.value]
        elif axis == group.trace.along:
            values = [value for datum in group.data for value in (datum.along, datum.low, datum.high)]
        else:
            values = [datum.across for datum in group.data]
        yield from ((group, value) for value in values if value is not None)


def axis_of(
    axis: str,
    scale: str,
    declaration: Declaration,
    groups: Sequence[Group],
    series: Mapping[str, str],
    times: Mapping[str, float],
) -> Axis:
    """`series` holds each series' label, for an axis whose categories are the series."""
    declared, labels = declaration.axes[axis], declaration.labels
    fields = list(
        dict.fromkeys(
            field for group in groups if (field := group.trace.field(axis)) and group.trace.layer.mark != "rule"
        )
    )
    field = fields[0] if fields else ""
    counts = axis == "y" and any(group.trace.layer.mark == "histogram" for group in groups)
    default = "count" if counts else field_label(field, labels) if len(fields) == 1 else ""
    categories = (
        ordered_keys((value for _, value in _values(axis, groups)), declared.order) if scale == "category" else ()
    )
    return Axis(
        scale=scale,
        label=default if declared.label is None else declared.label,
        format=declared.format or declaration.formats.get(field, ""),
        domain=declared.domain,
        free=declared.free,
        categories=categories,
        labels=tuple(key_label(field, key, labels) if field else series.get(key, key) for key in categories),
        times=times if scale == "time" else {},
    )


def range_faults(name: str, axis: Axis, groups: Sequence[Group], at: str) -> Iterator[Finding]:
    """A value that an axis cannot show would vanish from the page without a word."""
    if axis.scale in ("category", "time") or not (axis.domain or axis.scale == "log"):
        return
    least, most = axis.domain or (math.ulp(0), math.inf)
    slack = 1e-6 * (most - least) if axis.domain and axis.scale == "linear" else 0  # float32 leaves 1.0000001
    for group, value in _values(name, groups):
        if math.isfinite(value) and not least - slack <= value <= most + slack:
            limit = f"the domain [{least:g}, {most:g}]" if axis.domain else "a log scale"
            problem = f"`{group.trace.field(name)}` reaches {key_of(value)}, which {limit} cannot show."
            yield Finding(at, problem, f"Change the {name} axis, or leave such rows out with `where`.")
            return


def bin_edges(traces: Sequence[Trace], axis: Axis) -> tuple[float, ...]:
    """One set of bins for all of a figure's histograms, so that they can be compared."""
    histograms = [trace for trace in traces if trace.layer.mark == "histogram"]
    values: list[Any] = [value for trace in histograms for value in trace.values(trace.column.x)]
    finite = [float(value) for value in values if math.isfinite(value)]
    if not finite:
        return ()
    least, most = axis.domain or (min(finite), max(finite))
    asked = histograms[0].layer.bins
    count = asked or _BINS
    if axis.scale == "log":
        most = most if most > least else least * 10
        return (*(least * (most / least) ** (i / count) for i in range(count)), most)
    most = most if most > least else least + max(1, abs(least))
    if asked or axis.domain:
        return (*(least + (most - least) * i / count for i in range(count)), most)
    power = math.floor(math.log10((most - least) / count))
    if all(isinstance(value, int) for value in values):
        power = max(power, 0)
    digit = next(digit for digit in (1, 2, 5, 10) if digit * 10.0**power >= (most - least) / (1.5 * count))
    width = digit * 10.0**power
    return tuple(float(f"{i * digit}e{power}") for i in range(math.floor(least / width), math.floor(most / width) + 2))
