"""A figure's data as one table, for readers without scripts: a row for each place, and a column for each series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from nablaframe.publish.figures.groups import Datum, Group
from nablaframe.publish.figures.keys import field_label, key_label, key_of
from nablaframe.publish.figures.marks import bin_counts, text_of

if TYPE_CHECKING:
    from nablaframe.publish.figures.figure import Figure

MAX_ROWS = 2000
Cells = dict[str, str]  # a column's heading, and the text under it


@dataclass(frozen=True)
class Table:
    """`cut` says that there is more than `rows` holds."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    cut: bool = False


def table_of(figure: "Figure") -> Table:
    if figure.declaration.is_table:
        rows = list(islice(_listed(figure), MAX_ROWS + 1))
    else:
        rows = _pivoted(figure) if figure.groups else list(_cases(figure))
    header = tuple(dict.fromkeys(heading for row in rows for heading in row))
    body = tuple(tuple(row.get(heading, "") for heading in header) for row in rows[:MAX_ROWS])
    return Table(tuple(heading.strip() for heading in header), body, len(rows) > MAX_ROWS)


def _context(figure: "Figure", group: Group) -> Cells:
    labels, layer = figure.declaration.labels, group.trace.layer
    cells = {
        control.label: key_label(control.name, option, labels)
        for control, option in zip(figure.controls, group.when, strict=True)
        if option is not None
    }
    for field, key in ((figure.declaration.facet, group.panel), (layer.each, group.each)):
        if key:
            cells[field_label(field, labels)] = key_label(field, key, labels)
    return cells


def _listed(figure: "Figure") -> Iterator[Cells]:
    labels = figure.declaration.labels
    for group in figure.groups:
        for datum in group.data:
            yield _context(figure, group) | {
                field_label(field, labels): figure.plotter.entry_text(field, datum.record[field].value)
                for field in group.trace.layer.show
            }


def _cases(figure: "Figure") -> Iterator[Cells]:
    labels, formats = figure.declaration.labels, figure.declaration.formats
    for case in figure.cases:
        state = {c.label: c.labels[c.options.index(case.state[c.name])] for c in figure.controls}
        yield state | {f"{field_label(n, labels)} ": text_of(v, formats.get(n, "")) for n, v in case.shows.items()}


def _pivoted(figure: "Figure") -> list[Cells]:
    places: dict[tuple[tuple[str, str], ...], dict[str, list[str]]] = {}
    for group in figure.groups:
        context = _context(figure, group)
        for place, heading, text in _values(figure, group):
            key = tuple((context | place).items())
            if key not in places and len(places) > MAX_ROWS:
                break
            # The space keeps a series apart from a control or an axis of the same name.
            places.setdefault(key, {}).setdefault(f"{heading} ", []).append(text)
    blank = {heading: "" for key in places for heading, _ in key}
    return [blank | dict(key) | {h: _joined(texts) for h, texts in cells.items()} for key, cells in places.items()]


def _joined(texts: list[str]) -> str:
    return "; ".join(texts if len(texts) <= 100 else [*texts[:100], "…"])


def _values(figure: "Figure", group: Group) -> Iterator[tuple[Cells, str, str]]:
    trace, labels, plotter = group.trace, figure.declaration.labels, figure.plotter
    series, spec = figure.series[group.series], plotter.format_of(group)

    def placer(axis: str) -> Callable[[object], Cells]:
        field, scale = trace.field(axis), figure.axis(axis)
        heading = field_label(field, labels) if field in labels or not scale.label else scale.label
        if not field:
            return lambda _: {}
        if scale.categories:
            return lambda value: {heading: key_label(field, key_of(value), labels)}
        return lambda value: {heading: text_of(value, scale.format)}

    def measured(datum: Datum) -> str:
        interval = "" if datum.low is None else f" ({text_of(datum.low, spec)} to {text_of(datum.high, spec)})"
        return text_of(datum.measure, spec) + interval

    if trace.layer.mark == "histogram":
        edges = [text_of(edge, spec) for edge in plotter.edges]
        for i, count in enumerate(bin_counts(group, plotter.edges)):
            yield {figure.axis("x").label: f"{edges[i]} to {edges[i + 1]}"}, series or "count", str(count)
        return
    heading, along, across = series or field_label(trace.measured, labels), placer(trace.along), placer(trace.across)
    if trace.column.value:
        yield from ((along(datum.along) | across(datum.across), heading, measured(datum)) for datum in group.data)
    elif figure.axis(trace.along).categories:
        heading = field_label(trace.layer.series, labels)
        yield from ((along(datum.along) | across(datum.across), heading, series or "yes") for datum in group.data)
    else:
        yield from ((across(datum.across), heading, measured(datum)) for datum in group.data)
