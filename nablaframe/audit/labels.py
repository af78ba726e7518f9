"""A chart's words: its titles, axis labels, legend, controls and table headings. Each check yields what is wrong."""

from collections.abc import Iterator, Mapping, Sequence

from nablaframe.audit.prose import quoted
from nablaframe.audit.readings import Drawing, Label, Look, SeenMark, SeenPanel
from nablaframe.audit.rulers import spaced
from nablaframe.publish.figures import Figure
from nablaframe.publish.figures.keys import field_label, key_label

_IN_SERIES_LOOK = ("dot", "bar", "bin", "rule", "line", "band", "cloud")


def misread(what: str, label: Label, wanted: str) -> Iterator[str]:
    if spaced(label.text) != spaced(wanted):
        yield f"{what} reads {quoted(label.text)}, and should read {quoted(wanted)}."
    elif label.veil:
        yield f"{what} {quoted(label.text)} {label.veil}."


def check_panel(figure: Figure, panel: SeenPanel, axes: Sequence[str]) -> Iterator[str]:
    d = figure.declaration
    if d.facet or not d.script:
        yield from misread(
            "A panel's title", panel.title, panel.key and key_label(d.facet, panel.key, d.labels, alone=True)
        )
    for name in axes:
        yield from misread(f"The label of the {name} axis", panel.axes[name].label, figure.axis(name).label)
        yield from (f"The tick label {quoted(tick.text)} {tick.veil}." for tick in panel.axes[name].ticks if tick.veil)


def _differs(look: Look, keys: Sequence[Look]) -> bool:
    """A key need not show a shape or a dash, but one that it shows must be the mark's."""
    shapes, dashes = {key.shape for key in keys if key.shape}, {key.dash for key in keys if key.dash}
    return (
        any(key.color != look.color for key in keys)
        or bool(look.shape and shapes and look.shape not in shapes)
        or bool(look.dash and dashes and look.dash not in dashes)
    )


def check_series(figure: Figure, drawing: Drawing, marks: Sequence[SeenMark]) -> Iterator[str]:
    """Whether the legend leads a reader from each of these marks to the right series."""
    names = {name.series: name for name in drawing.names}
    for name in drawing.names:
        if name.series in figure.series:
            yield from misread("The name of a series", name.label, figure.series[name.series])
        elif not figure.declaration.script:
            yield f"The legend names {quoted(name.label.text)}, which is no series."
    on_axes = {*figure.axis("x").categories, *figure.axis("y").categories}
    for mark in marks:
        label = figure.series.get(mark.series)
        if mark.kind not in _IN_SERIES_LOOK or not label:
            continue
        if mark.series in names and _differs(mark.look, names[mark.series].looks):
            yield f"A {mark.kind} of {quoted(label)} does not look as the legend or its label says."
        elif mark.series not in names and mark.series not in on_axes and not figure.declaration.script:
            yield f"Nothing names the series {quoted(label)}."


def check_controls(figure: Figure, drawing: Drawing, state: Mapping[str, str]) -> Iterator[str]:
    seen = {control.name: control for control in drawing.controls}
    for control in figure.controls:
        if control.name not in seen:
            yield f"The control {quoted(control.name)} is missing."
            continue
        yield from misread("A control's label", Label(seen[control.name].label, ""), control.label)
        if control.kind != "button":
            option = control.labels[control.options.index(state[control.name])]
            yield from misread(f"The control {quoted(control.label)}", Label(seen[control.name].shown, ""), option)


def check_table(figure: Figure, drawing: Drawing, entries: Sequence[SeenMark]) -> Iterator[str]:
    """An entry's key is its record's, and then its column's number."""
    d = figure.declaration
    headings = [field_label(field, d.labels) for field in d.layers[0].show]
    if len(drawing.headings) != len(headings):
        yield f"The table has {len(drawing.headings)} headings, and should have {len(headings)}."
    for seen, heading in zip(drawing.headings, headings, strict=False):
        yield from misread("A heading", seen, heading)
    rows: dict[str, int] = {}
    for entry in entries:
        record, _, column = entry.key.rpartition("/")
        if not entry.cell or list(entry.cell) != [rows.setdefault(record, entry.cell[0]), int(column)]:
            yield f"The entry {quoted(entry.text)} is in the wrong row or column."
