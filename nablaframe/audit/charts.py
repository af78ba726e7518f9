"""Holds one drawing of a figure against the marks that its declaration and the evidence call for."""

from collections.abc import Iterator, Sequence

import numpy as np

from nablaframe.audit import labels
from nablaframe.audit.geometry import RULES, Frame, near
from nablaframe.audit.prose import named_refs, quoted
from nablaframe.audit.readings import Drawing, SeenMark, SeenPanel
from nablaframe.audit.rulers import Unreadable, declared_ruler
from nablaframe.publish.figures import Figure, Mark
from nablaframe.publish.figures.marks import text_of

_REACH = 8  # pixels within which a tooltip may speak of a neighbour


def subject(mark: Mark | SeenMark) -> str:
    return f"The {mark.kind} for {named_refs(mark.ev)}"


class Chart:
    """`matched` pairs each declared mark with the one on the screen, and `others` are on the screen besides."""

    def __init__(self, figure: Figure, marks: Sequence[Mark], drawing: Drawing) -> None:
        self.figure, self.marks, self.drawing = figure, marks, drawing
        self.matched: list[tuple[Mark, SeenMark]] = []
        self.others: list[SeenMark] = []
        self.labels = 0
        waiting = {(mark.panel, mark.key): mark for mark in marks}
        for seen in drawing.marks:
            if mark := waiting.pop((drawing.panels[seen.panel].key if seen.panel >= 0 else "", seen.key), None):
                self.matched.append((mark, seen))
            else:
                self.others.append(seen)
        self._missing = list(waiting.values())

    def problems(self) -> Iterator[str]:
        yield from (f"{subject(mark)} is missing." for mark in self._missing)
        frames: dict[int, Frame] = {}
        for place in sorted({seen.panel for _, seen in self.matched} - {-1}):
            yield from self._read_panel(place, frames)
        for mark, seen in self.matched:
            if problem := self._misdrawn(mark, seen, frames.get(seen.panel)):
                yield f"{subject(mark)} {problem}."
        shown = [seen for _, seen in self.matched]
        for place, frame in frames.items() if not self.figure.declaration.illustration else ():
            yield from self._stray_symbols(frame.panel, [seen for seen in shown if seen.panel == place])
        yield from labels.check_series(self.figure, self.drawing, shown)
        if self.figure.declaration.is_table and shown:
            yield from labels.check_table(self.figure, self.drawing, shown)
        self.labels += len(self.drawing.names) + len(self.drawing.headings)

    def _read_panel(self, place: int, frames: dict[int, Frame]) -> Iterator[str]:
        panel = self.drawing.panels[place]
        marks = [mark for mark in self.marks if mark.panel == panel.key]
        names = ["x", "y", *["color"] * any(mark.kind in ("cell", "raster") for mark in marks)]
        axes, rulers = {name: self.figure.axis(name) for name in names}, {}
        yield from labels.check_panel(self.figure, panel, names)
        for name, axis in axes.items():
            self.labels += len(panel.axes[name].ticks) + bool(axis.label)
            used = {getattr(point, name) for mark in marks for point in mark.points} if axis.categories else set()
            try:
                rulers[name] = declared_ruler(panel.axes[name].ticks, axis, used)
            except Unreadable as error:
                yield f"The {name} axis {error}."
        if len(rulers) == len(axes):
            frames[place] = Frame(panel, axes, rulers)

    def _stray_symbols(self, panel: SeenPanel, marks: Sequence[SeenMark]) -> Iterator[str]:
        """A symbol reads as a measurement, so one that is no mark must sit on a line's point."""
        vertices = np.reshape([at for mark in marks if mark.kind == "line" for at in mark.vertices], (-1, 2))
        if panel.symbols and not near(np.array(panel.symbols), vertices).all():
            yield "A symbol is drawn with no evidence behind it."

    def _misdrawn(self, mark: Mark, seen: SeenMark, frame: Frame | None) -> str | None:
        if seen.ev != mark.ev:
            return f"shows {named_refs(seen.ev) or 'no evidence'} instead"
        if (seen.kind, seen.series) != (mark.kind, mark.series):
            return f"is drawn as a {quoted(seen.kind)} of the series {quoted(seen.series)}"
        if seen.veil:
            return seen.veil
        if mark.text is not None and seen.text != mark.text:
            return f"reads {quoted(seen.text)}, where the evidence gives {quoted(mark.text)}"
        if seen.link != mark.link:
            return f"links to {quoted(seen.link or '')}, and should link to {quoted(mark.link or '')}"
        if mark.points and seen.panel < 0:
            return "is outside every panel"
        if frame is None or not mark.points:
            return None
        return RULES[mark.kind](mark, seen, frame) or self._tooltip(mark, seen, frame)

    def _tooltip(self, mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
        """It must give the value of this mark, or of one that lies on top of it. A script may word its own."""
        if seen.tooltip is None or self.figure.declaration.script:
            return None
        pointer = np.array(seen.vertices[:2] or seen.centre)
        groups, texts = {group.key: group for group in self.figure.groups}, set[str]()
        for other, shown in self.matched:
            if shown.panel != seen.panel or other.kind not in ("dot", "bar", "cell", "line", "cloud", "rule"):
                continue
            group = groups["/".join(other.key.split("/")[:3])]
            is_close = ~(np.abs(frame.place(other.points) - pointer) > np.maximum(_REACH, frame.slack(True))).any(
                axis=1
            )
            for i in np.flatnonzero(is_close) if other is not mark or other.kind == "line" else [0]:
                point = other.points[i]
                value = getattr(point, group.trace.along) if point.value is None else point.value
                if isinstance(value, str) or abs(value) >= 2**53:  # a category, or digits that a position has lost
                    return None
                texts.add(text_of(value, self.figure.plotter.format_of(group)))
        if texts & set(seen.tooltip):
            return None
        return f"has the tooltip {quoted(', '.join(seen.tooltip))}, which does not give its value"
