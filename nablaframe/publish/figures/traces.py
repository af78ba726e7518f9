"""A trace is one column of one layer, with its records read and its measured axis known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from nablaframe.errors import Finding, UserError
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.declaration import Declaration
from nablaframe.publish.figures.keys import is_number
from nablaframe.publish.figures.layers import Column, Layer
from nablaframe.publish.figures.rows import Record, Row, field_names, records_of, satisfies


@dataclass(frozen=True)
class Trace:
    """`along` is the axis that carries the measurement. `filters` has each control's field, if it applies."""

    key: str
    layer: Layer
    column: Column
    filters: tuple[str, ...]
    fields: tuple[str, ...]
    records: Sequence[Record]
    along: str = "y"

    @property
    def across(self) -> str:
        return "x" if self.along == "y" else "y"

    def field(self, axis: str) -> str:
        return {"x": self.column.x, "y": self.column.y, "color": self.column.value}[axis]

    @property
    def measured(self) -> str:
        return self.column.value or self.field(self.along)

    def values(self, field: str) -> list[object]:
        return [value for record in self.records if (value := record[field].value) is not None]


def read_traces(declaration: Declaration, rows: Sequence[Sequence[Row]]) -> list[Trace]:
    """`rows` holds each layer's rows."""
    traces: list[Trace] = []
    findings: list[Finding] = []
    for i, layer in enumerate(declaration.layers):
        for j, column in enumerate(layer.columns):
            try:
                traces.append(_read(f"{i}/{j}", declaration, layer, column, rows[i]))
            except UserError as error:
                findings += error.findings
    if findings:
        raise UserError(*dict.fromkeys(findings))
    shared = [(control.name, control.at) for control in declaration.controls if control.filters]
    for field, at in [*shared, (declaration.facet, declaration.at)]:
        if field and not any(field in trace.fields and trace.values(field) for trace in traces):
            known = [name for layer_rows in rows for name in field_names(layer_rows)]
            findings.append(Finding(at, f"no layer's rows have the field `{field}`.", suggest(field, known)))
    if findings:
        raise UserError(*findings)
    return [_oriented(trace, declaration, traces) for trace in traces]


def is_categorical(axis: str, declaration: Declaration, traces: Iterable[Trace]) -> bool:
    """Whether the declaration or the values themselves make it so. Bars and heatmaps can force it later."""
    if scale := declaration.axes[axis].scale:
        return scale == "category"
    # A word among numbers, such as OOM, is a fault to report, not a reason to treat them all as words.
    fields = ((trace, field) for trace in traces if (field := trace.field(axis)))
    return any(not any(is_number(record[field].value) for record in trace.records) for trace, field in fields)


def _read(key: str, declaration: Declaration, layer: Layer, column: Column, rows: Sequence[Row]) -> Trace:
    filters = tuple(
        "" if not c.filters or (layer.mark == "line" and c.kind == "slider" and c.name == column.x) else c.name
        for c in declaration.controls
    )
    placing = [field for field in (column.x, column.y, column.value) if field]
    own = [*placing, column.low, column.high, layer.series, *layer.over, layer.each, *layer.carried]
    own = [field for field in (*own, *(condition.field for condition in layer.where)) if field]
    fields = tuple(field for field in dict.fromkeys([*own, *filters, declaration.facet]) if field)
    records = records_of(rows, fields, layer.at)
    if missing := [field for field in own if all(record[field].value is None for record in records)]:
        known = field_names(rows)
        raise UserError(
            *(
                Finding(layer.at, f"no row of {layer.source.path} has a value in `{f}`.", suggest(f, known))
                for f in missing
            )
        )
    for condition in layer.where:
        records = [record for record in records if satisfies(record, condition)]
    for field in placing:
        records = [record for record in records if record[field].value is not None]
    if not records:
        raise UserError.at(layer.at, f"no row of {layer.source.path} is left to draw.", "Check `where` and the fields.")
    return Trace(key, layer, column, filters, fields, records)


def _oriented(trace: Trace, declaration: Declaration, traces: Sequence[Trace]) -> Trace:
    column = trace.column
    several_x = len({other.x for other in trace.layer.columns}) > 1
    rows_of_categories = is_categorical("y", declaration, traces) and not is_categorical("x", declaration, traces)
    sideways = not column.y or (bool(column.x) and (several_x or rows_of_categories))
    trace = replace(trace, along="x" if sideways else "y")
    return replace(trace, column=replace(column, name=trace.measured)) if column.name == "*" else trace
