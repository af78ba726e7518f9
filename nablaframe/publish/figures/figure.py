"""A declaration, joined with the evidence that it names."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar
from urllib.parse import parse_qsl

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.publish.figures import axes
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.controls import State, case_of, control_of, covering_states
from nablaframe.publish.figures.declaration import Declaration
from nablaframe.publish.figures.groups import JOINT, Group, groups_of, place_of, series_key
from nablaframe.publish.figures.keys import field_label, key_label, key_of, ordered_keys
from nablaframe.publish.figures.layers import Source
from nablaframe.publish.figures.marks import Mark, Plotter, Point, is_dense, text_of
from nablaframe.publish.figures.palette import MAX_SERIES
from nablaframe.publish.figures.rows import Row, rows_of
from nablaframe.publish.figures.sources import Located, Read, locate
from nablaframe.publish.figures.table import Table, table_of
from nablaframe.publish.figures.traces import read_traces

MAX_ELEMENTS = 20_000
MAX_PANELS = 64
_ROOM = {"x": 60, "y": 6}  # how many values a panel can print, one above the other or side by side on a phone
T = TypeVar("T")
U = TypeVar("U")


def _each(function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    """Map, and report the faults of all the items together."""
    results, findings = [], list[Finding]()
    for item in items:
        try:
            results.append(function(item))
        except UserError as error:
            findings += error.findings
    _refuse(findings)
    return results


def _refuse(findings: Sequence[Finding]) -> None:
    if findings:
        raise UserError(*dict.fromkeys(findings))


class Figure:
    """Raises `UserError` if the evidence cannot be drawn as declared."""

    def __init__(self, declaration: Declaration, release: Release) -> None:
        self.declaration = d = declaration
        self.located: dict[Source, Located] = {}
        rows: dict[Source, list[Row]] = {}
        tabular = {layer.source for layer in d.layers} | {d.cases}

        def read(source: Source) -> None:
            self.located[source] = located = locate(source, release, as_rows=source in tabular)
            if source in tabular or located.steps:
                rows[source] = rows_of(located.matches(release))

        eager = [*(layer.source for layer in d.layers), *d.reads.values(), *([d.cases] if d.cases else [])]
        _each(read, list(dict.fromkeys([*eager, *d.loads.values()])))
        reads = dict.fromkeys(read for source in eager for read in self.located[source].reads())
        lazy = (read for source in d.loads.values() for read in self.located[source].reads(lazy=True))
        self.reads = tuple(reads | dict.fromkeys(r for r in lazy if Read(r.file, r.tensor) not in reads))

        self.traces = read_traces(d, [rows[layer.source] for layer in d.layers])
        times = axes.times_of(d, self.traces)
        scales = {name: "time" if times and name == "x" else axes.scale_of(name, d, self.traces) for name in d.axes}
        _refuse(list(axes.type_faults(self.traces, scales)))
        self.controls = tuple(_each(lambda c: control_of(c, self.traces, d.labels, d.formats), d.controls))
        self.cases = tuple(case_of(row, self.controls, d.cases.at) for row in rows[d.cases]) if d.cases else ()
        offered = [{None, *control.options} for control in self.controls]
        self.groups = [
            group
            for trace in self.traces
            for group in groups_of(trace, d.facet)
            if all(option in options for option, options in zip(group.when, offered, strict=True))
        ]
        self.series = self._series_labels()
        self.panels = ordered_keys(v for trace in self.traces for v in trace.values(d.facet)) if d.facet else ("",)
        self._axes = {name: axes.axis_of(name, scales[name], d, self.groups, self.series, times) for name in d.axes}
        _refuse(list(self._faults()))
        edges = axes.bin_edges(self.traces, self._axes["x"])
        self.plotter = Plotter(self._axes, d.formats, d.labels, edges, self._labelled())

    def axis(self, name: str) -> axes.Axis:
        return self._axes[name]

    def table(self) -> Table:
        return table_of(self)

    def states(self) -> list[State]:
        """The default state first. Together they show every mark, option and reference case."""
        return covering_states(self.controls, (g.when for g in self.groups), (case.state for case in self.cases))

    def marks(self, state: Mapping[str, str]) -> list[Mark]:
        """Exactly what must be on the screen in `state`."""
        options = [state[control.name] for control in self.controls]
        groups = [g for g in self.groups if all(w in (None, o) for w, o in zip(g.when, options, strict=True))]
        # A facet that this state leaves empty is not drawn.
        panels = [key for key in self.panels if not key or any(group.panel == key for group in groups)]
        marks: list[Mark] = []
        for panel in panels:
            shown = [group for group in groups if group.panel in (None, panel)]
            marks += (mark for group in shown for mark in self.plotter.marks(group, panel))
            marks += self._cursor(shown, panel, state)
        return marks

    def check_state(self, query: str) -> str | None:
        """What is wrong with the state that a link asks for, if anything."""
        controls = {control.name: control for control in self.controls}
        for name, option in parse_qsl(query, keep_blank_values=True):
            if name in self.declaration.state:
                continue
            if name not in controls:
                return f"the figure has no control `{name}`. {suggest(name, controls)}".strip()
            if option not in controls[name].options:
                return f"the control `{name}` has no option `{option}`. {suggest(option, controls[name].options)}"
        return None

    def _cursor(self, groups: Sequence[Group], panel: str, state: Mapping[str, str]) -> Iterator[Mark]:
        sliders = [control.name for control in self.controls if control.kind == "slider"]
        lines = [g for g in groups if g.trace.layer.mark == "line" and g.trace.column.x in sliders]
        if not lines:
            return
        option = state[lines[0].trace.column.x]
        axis = self._axes["x"]
        x = option if axis.categories else axis.times[option] if axis.times else float(option)
        yield Mark("cursor", "cursor", panel, "", (Point(x, None),), lines[0].ev)
        for group in lines if not panel else ():
            for datum in group.data if not group.each else ():
                if key_of(datum.across) == option:
                    text = text_of(datum.measure, self.plotter.format_of(group))
                    yield Mark(f"{group.key}/readout", "readout", "", group.series, (), " ".join(datum.refs), text)

    def _series_labels(self) -> dict[str, str]:
        labels, series = self.declaration.labels, dict[str, str]()
        drawn = {group.series for group in self.groups}
        for trace in self.traces:
            field, name = trace.layer.series, trace.column.name
            for key in (*ordered_keys(trace.values(field)), "none") if field else ("",):
                parts = (key and key_label(field, key, labels, alone=True), name and field_label(name, labels))
                if (joined := series_key(trace, key)) in drawn:
                    series.setdefault(joined, labels.get(joined, JOINT.join(filter(None, parts))))
        return series

    def _labelled(self) -> frozenset[str]:
        bars = [group for group in self.groups if group.trace.layer.mark == "bar"]
        counts = Counter[object]()
        for group in bars:
            counts[group.when, group.panel] += len(group.data)
        most = max(counts.values(), default=0)
        columns, rows = (len(self._axes[name].categories) for name in "xy")
        heatmaps = [trace.key for trace in self.traces if trace.column.value and columns <= _ROOM["y"] and rows <= 24]
        return frozenset((*heatmaps, *(group.trace.key for group in bars if most <= _ROOM[group.trace.along])))

    def _faults(self) -> Iterator[Finding]:
        d = self.declaration
        for name, axis in self._axes.items():
            yield from axes.range_faults(name, axis, self.groups, d.axes[name].at)
        for what, count, most in (("series", len(self.series), MAX_SERIES), ("facets", len(self.panels), MAX_PANELS)):
            if count > most:
                yield Finding(d.at, f"a figure has {most} {what} at most, not {count:,}.", "Use a control instead.")
        for name in d.styles.keys() - self.series.keys() if not d.script else ():
            yield Finding(d.at, f"`styles` names `{name}`, which is no series.", suggest(name, self.series))
        elements = Counter[object]()
        for group in self.groups:
            layer = group.trace.layer
            if layer.mark not in ("line", "histogram") and not is_dense(group):
                elements[group.when] += len(group.data) * (len(layer.show) if layer.mark == "table" else 1)
            elif layer.mark == "dot" and (layer.link or any(datum.low is not None for datum in group.data)):
                yield Finding(layer.at, f"{len(group.data):,} dots are too many for intervals or links.")
            if layer.mark in ("line", "bar", "heatmap"):
                yield from _overdrawn(group)
        if (most := max(elements.values(), default=0)) > MAX_ELEMENTS:
            yield Finding(d.at, f"a figure shows {MAX_ELEMENTS:,} marks at most, not {most:,}.", "Add a control.")


def _overdrawn(group: Group) -> Iterator[Finding]:
    trace = group.trace
    place, count = Counter(place_of(trace, datum) for datum in group.data).most_common(1)[0]
    if count > 1:
        yield Finding(
            trace.layer.at,
            f"several rows of this {trace.layer.mark} lie at one place ({trace.field(trace.across)} = {place[0]}).",
            "Name the field in which they differ: as `over` for a mean, or as `series`, `facet`, `where` or a control.",
        )
