"""Mean ablation: does the model need a site at all? And how much of that need does a dictionary meet?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.dictionaries.dictionary import Dictionary
from nablaframe.meters.behaviour import answers, losses
from nablaframe.model import Cached, Model, Replace, run_in_chunks
from nablaframe.model.interface import Floats, Ints
from nablaframe.model.places import Positions

WINDOWS_AT_ONCE = 64


@dataclass(frozen=True)
class Fidelity:
    fvu: float
    """The fraction of variance unexplained, over all positions."""
    dead: float
    """The share of latents that never fire on these windows."""
    ablation_cost: float
    """The loss that a mean ablation adds, in nats."""
    cost: float
    """The loss that the reconstruction adds."""
    recovered: float | None
    """1 - cost / ablation_cost; none where the ablation costs nothing."""


def mean_at(model: Model, tokens: Ints, hook: str, at: Positions = None) -> Floats:
    sums = [
        (part[hook].sum((0, 1), np.float64), np.prod(part[hook].shape[:2]))
        for part in run_in_chunks(model, tokens, read=[hook], at=at)
    ]
    return np.asarray(sum(total for total, _ in sums) / sum(count for _, count in sums), np.float32)


class Variance:
    """The fraction of variance unexplained, from rows that arrive a few at a time. Variance is about the mean."""

    def __init__(self) -> None:
        self._count, self._squares, self._error = 0, 0.0, 0.0
        self._total: Floats = np.zeros(())

    def add(self, rows: Floats, estimates: Floats) -> None:
        flat = rows.reshape(-1, rows.shape[-1]).astype(np.float64)
        self._count, self._total = self._count + len(flat), self._total + flat.sum(0)
        self._squares += float(np.square(flat).sum())
        self._error += float(np.square(flat - estimates.reshape(flat.shape)).sum())

    @property
    def unexplained(self) -> float:
        spread = self._squares - float(np.square(self._total).sum()) / self._count
        return self._error / spread if spread > 0 else float("nan")


def fidelity(model: Model, dictionary: Dictionary, fitting: Ints, windows: Ints, positions: Sequence[int]) -> Fidelity:
    """The site is replaced at every position, by its reconstruction or by its mean on `fitting`.

    The next-token loss is read at `positions`. A window's last token is only ever a target.
    """
    dictionary.check(model)
    reads, writes = dictionary.site.reads, dictionary.site.writes
    mean, variance = mean_at(model, fitting[:, :-1], writes), Variance()
    fired, totals = np.zeros(len(dictionary.decoder), bool), np.zeros(3)
    for some in np.split(windows, range(WINDOWS_AT_ONCE, len(windows), WINDOWS_AT_ONCE)):
        cached = Cached(model, some[:, :-1])
        clean = cached.run(read=[reads, writes, "logits"])
        codes = dictionary.encode(clean[reads])
        fired |= codes.any((0, 1))
        variance.add(clean[writes], rebuilt := dictionary.decode(codes))
        edited = [cached.run([Replace(writes, value)], at=positions)["logits"] for value in (rebuilt, mean)]
        totals += [
            losses(each, answers(some, positions)).sum() for each in (clean["logits"][:, list(positions)], *edited)
        ]
    cost, ablation_cost = ((totals[1:] - totals[0]) / (len(windows) * len(positions))).tolist()
    recovered = 1 - cost / ablation_cost if ablation_cost > 0 else None
    return Fidelity(variance.unexplained, float(1 - fired.mean()), ablation_cost, cost, recovered)
