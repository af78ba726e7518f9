"""Linear probes: can a planted variable be read off a hook point?"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.model import Model, run_in_chunks
from nablaframe.model.interface import Floats, Ints
from nablaframe.zoo import Task
from nablaframe.zoo.task import UNDEFINED

PENALTY = 0.01  # Of the Gram matrix's mean diagonal.


@dataclass(frozen=True)
class Site:
    """Several positions share one probe."""

    variable: str
    hook: str
    positions: tuple[int, ...]


class Ridge:
    """Ridge regression onto one-hot values, with a free intercept. It keeps sums, never rows."""

    def __init__(self, width: int, values: int) -> None:
        self._gram, self._cross = np.zeros((width + 1, width + 1)), np.zeros((width + 1, values))

    def add(self, rows: Floats, values: Ints) -> None:
        padded = np.hstack([rows, np.ones((len(rows), 1))])
        self._gram += padded.T @ padded
        self._cross += padded.T @ np.eye(self._cross.shape[1])[values]

    def solve(self) -> tuple[Floats, Floats]:
        """Weights and intercept. The Gram matrix is that of the centred rows."""
        count, total = self._gram[-1, -1], self._gram[-1, :-1]
        gram = self._gram[:-1, :-1] - np.outer(total, total) / count
        cross = self._cross[:-1] - np.outer(total, self._cross[-1]) / count
        penalty = PENALTY * max(np.diag(gram).mean(), 1e-12)  # A constant site has a Gram matrix of zeros.
        weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), cross)
        return weights, (self._cross[-1] - total @ weights) / count


def probe(model: Model, task: Task, sites: Sequence[Site], fit: int = 2048, score: int = 512) -> dict[Site, float]:
    """Each site's accuracy on `score` held-out windows, after fitting on `fit` others."""
    fitting, scoring = task.windows("fit", fit), task.windows("score", score)
    shapes = model.hook_points(fitting.shape[1] - 1)
    ridges: dict[Site, Ridge] = {}
    for site, rows, values in _rows(model, task, sites, fitting):
        if site not in ridges:
            classes = task.values(site.variable, fitting, site.positions).max() + 1
            ridges[site] = Ridge(int(np.prod(shapes[site.hook][1:])), classes)
        ridges[site].add(rows, values)
    solved = {site: ridge.solve() for site, ridge in ridges.items()}
    return _scores(solved, _rows(model, task, sites, scoring))


def _rows(model: Model, task: Task, sites: Sequence[Site], windows: Ints) -> Iterator[tuple[Site, Floats, Ints]]:
    at = sorted({position for site in sites for position in site.positions})
    values = {site: task.values(site.variable, windows, site.positions) for site in sites}
    first = 0
    for part in run_in_chunks(model, windows[:, :-1], read=list({site.hook for site in sites}), at=at):
        for site in sites:
            rows = part[site.hook][:, np.searchsorted(at, site.positions)]
            labels = values[site][first : first + len(rows)].ravel()
            yield site, rows.reshape(len(labels), -1)[labels != UNDEFINED], labels[labels != UNDEFINED]
        first += len(rows)


def _scores(
    solved: Mapping[Site, tuple[Floats, Floats]], parts: Iterable[tuple[Site, Floats, Ints]]
) -> dict[Site, float]:
    tally = {site: np.zeros(2) for site in solved}
    for site, rows, values in parts:
        weights, intercept = solved[site]
        tally[site] += ((rows @ weights + intercept).argmax(1) == values).sum(), len(values)
    return {site: float(hits / count) for site, (hits, count) in tally.items()}
