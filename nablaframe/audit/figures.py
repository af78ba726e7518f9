"""Plans which states of a figure to visit, and gathers what was found and covered in them."""

import math
import random
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlencode

from nablaframe.audit.charts import Chart
from nablaframe.audit.coverage import Coverage
from nablaframe.audit.labels import check_controls
from nablaframe.audit.readings import Drawing
from nablaframe.audit.scripted import Sources, check_computed, check_undeclared, expected_in
from nablaframe.audit.visit import State, Stop
from nablaframe.errors import Finding
from nablaframe.evidence.layout import printable
from nablaframe.publish.figures import Figure

_COMBINATIONS = 8  # drawn by lot, beyond the states that show every value
_LISTED = 5  # findings for one figure


def planned_states(figure: Figure) -> list[State]:
    """The first state, and then the rest in an order that moves one control at a time where it can."""
    first, *rest = figure.states()
    lot = random.Random(figure.declaration.id)
    rest += [{c.name: lot.choice(c.options) for c in figure.controls} for _ in range(_COMBINATIONS)]
    controls = sorted(figure.controls, key=lambda control: len(control.options))
    ranks = {control.name: {option: i for i, option in enumerate(control.options)} for control in controls}
    ordered = {tuple(rank[state[name]] for name, rank in ranks.items()): state for state in rest if state != first}
    return [first, *(ordered[place] for place in sorted(ordered))]


class FigureAudit:
    def __init__(self, figure: Figure, page: str, sources: Sources, coverage: Coverage) -> None:
        self._figure, self._sources, self._coverage = figure, sources, coverage
        self._where = f"{page}#{figure.declaration.id}"
        self._problems: set[str] = set()
        self._states: set[str] = set()
        self._marks: set[tuple[str, str]] = set()
        self._unchecked = Counter[str]()

    def take(self, stop: Stop, screen: str) -> Iterator[Finding]:
        """What is wrong here and was not before. `screen` is what a finding says of the screen that it was seen on."""
        query = urlencode(stop.state)
        problems = self._check(stop.state, stop.drawing, query not in self._states) if stop.drawing else [stop.problem]
        for problem in problems:
            if problem not in self._problems and len(self._problems) < _LISTED:
                yield Finding(f"{self._where}{'?' * bool(query)}{query}{screen}", printable(problem)[:600])
            self._problems.add(problem)
        if stop.drawing:
            self._states.add(query)

    def _check(self, state: State, drawing: Drawing, is_new: bool) -> list[str]:
        figure, expected = self._figure, expected_in(self._figure, state)
        chart = Chart(figure, figure.marks(state), drawing)
        problems = [*chart.problems(), *check_controls(figure, drawing, state)]
        problems += check_computed(figure, drawing, expected)
        verdicts = [check_undeclared(figure, seen, drawing, self._sources) for seen in chart.others]
        problems += [verdict for verdict in verdicts if isinstance(verdict, str)]
        if not figure.declaration.script and (drawing.shapes or drawing.texts):
            problems.append("It draws a shape or a number that is no mark, axis or legend.")
        if not is_new:
            return problems

        coverage = self._coverage
        for mark, _ in chart.matched:
            if (mark.panel, mark.key) not in self._marks:
                self._marks.add((mark.panel, mark.key))
                coverage.marks += 1
                coverage.points += max(1, len(mark.points)) if mark.kind in ("line", "band", "cloud", "raster") else 1
        coverage.marks += verdicts.count(True)
        coverage.points += verdicts.count(True)
        coverage.labels += chart.labels + len(drawing.controls)
        coverage.tooltips += 0 if figure.declaration.script else sum(seen.tooltip is not None for seen in drawing.marks)
        coverage.computed += len(expected)
        if not figure.declaration.illustration:
            self._unchecked["marks whose evidence exists, but whose value could not be read"] += verdicts.count(False)
            charted = {seen.panel for _, seen in chart.matched}
            symbols = sum(len(panel.symbols) for place, panel in enumerate(drawing.panels) if place not in charted)
            self._unchecked["shapes that are no marks"] += drawing.shapes + symbols
            self._unchecked["texts with digits that name no evidence"] += drawing.texts
        self._unchecked["computed numbers with no reference case"] += sum(
            c.name not in expected for c in drawing.computed
        )
        return problems

    def finish(self) -> Iterator[Finding]:
        d, coverage = self._figure.declaration, self._coverage
        coverage.figures += 1
        coverage.states += len(self._states)
        coverage.combinations += math.prod(len(control.options) for control in self._figure.controls)
        if d.illustration:
            coverage.unchecked.append(f"{self._where}: an illustration, so no evidence says what it should draw")
        coverage.unchecked += [f"{self._where}: {what} ({count:,})" for what, count in self._unchecked.items() if count]
        if len(self._problems) > _LISTED:
            yield Finding(self._where, f"Only {_LISTED} of its {len(self._problems):,} faults are listed.")
