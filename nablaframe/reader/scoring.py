"""Scores a reader's answers against a key and its bars."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from nablaframe.reader.answers import Answer
from nablaframe.reader.key import Key, Truth

Value = TypeVar("Value")


@dataclass(frozen=True)
class Score:
    question: str
    score: float
    bar: float
    met: bool
    sizes_alone: float
    """What giving all models of one size their commonest true answer scores. Up to this, no weight need be read."""


def score(key: Key, answers: Mapping[str, Answer]) -> list[Score]:
    """One for each question, but none for variables if no packed task plants any."""
    shares, guessed = _shares(key, answers), _shares(key, by_sizes(key))
    return [
        Score(name, share, key.bars[name], share >= key.bars[name], guessed[name]) for name, share in shares.items()
    ]


def _shares(key: Key, answers: Mapping[str, Answer]) -> dict[str, float]:
    pairs = [(truth, answers.get(name, Answer())) for name, truth in key.models.items()]
    trained = [(truth, answer) for truth, answer in pairs if truth.kind == "trained"]
    found = fmean(answer.trained is True for _, answer in trained)
    rejected = fmean(answer.trained is False for truth, answer in pairs if truth.kind != "trained")
    placed = [answer.variables.get(name) == at for truth, answer in trained for name, at in truth.variables.items()]
    return {
        "trained": round((found + rejected) / 2, 12),  # so that a score exactly at its bar meets it
        "task": fmean(answer.task == truth.task for truth, answer in trained),
        **({"variables": fmean(placed)} if placed else {}),
    }


def by_sizes(key: Key) -> dict[str, Answer]:
    """The best answers that are the same for all models of one size."""

    def guess(truth: Truth) -> Answer:
        alike = [other for other in key.models.values() if other.kind == "trained" and other.sizes == truth.sizes]
        names = {name for other in alike for name in other.variables}
        places = {name: _commonest(each.variables[name] for each in alike if name in each.variables) for name in names}
        return Answer(False, _commonest(other.task for other in alike), places)

    return {name: guess(truth) for name, truth in key.models.items()}


def _commonest(values: Iterable[Value]) -> Value:
    return Counter(values).most_common(1)[0][0]
