"""The toy's results, held against the answers that algebra gives."""

import platform
from dataclasses import asdict
from math import sqrt
from typing import Any

from nablaframe.lab.check import Check
from nablaframe.lab.toy import ORTHOGONAL, TOY, TRIANGLE, Dictionary, recover, trace
from nablaframe.lab.vectors import largest_gap

TOLERANCE = 1e-12
Numbers = float | tuple["Numbers", ...]

TRACES: dict[int | None, dict[str, Numbers]] = {
    None: {
        "z": (2, 0, 2, 0),
        "h": (2, 0, 2, 0),
        "contributions": ((2, 0, 2), (0, 0, 0), (-2, 0, 4), (0, 0, 0)),
        "delta": (0, 1 / 2, 6),
        "y": (2, 1 / 2, 7),
        "s": 9,
    },
    1: {"y": (0, 1 / 2, 5), "s": 5},
    3: {"y": (4, 1 / 2, 3), "s": 7},
    2: {"y": (2, 1 / 2, 7), "s": 9},
}
"""By the unit that is zeroed."""

_STAGES = ("r", "readout", "reconstruction", "squared_error")
RECOVERIES: dict[Dictionary, tuple[tuple[Numbers, ...], ...]] = {
    TRIANGLE: (
        ((-1, sqrt(3)), (-1, 2, -1), (0, 2, 0), 0),
        ((1 / 2, -sqrt(3) / 2), (1 / 2, -1, 1 / 2), (1 / 2, 0, 1 / 2), 1 / 2),
        ((0, sqrt(3)), (0, 3 / 2, -3 / 2), (0, 3 / 2, 0), 5 / 4),
        ((0, 0), (0, 0, 0), (0, 0, 0), 3),
    ),
    ORTHOGONAL: (((3 / sqrt(2), 1 / sqrt(2)), (2, 1), (2, 1), 0),),
}
DOT_PRODUCTS: dict[Dictionary, Numbers] = {
    TRIANGLE: ((1, -1 / 2, -1 / 2), (-1 / 2, 1, -1 / 2), (-1 / 2, -1 / 2, 1)),
    ORTHOGONAL: ((1, 0), (0, 1)),
}


def _flat(numbers: Numbers) -> tuple[float, ...]:
    return tuple(x for part in numbers for x in _flat(part)) if isinstance(numbers, tuple) else (numbers,)


def _shape(numbers: Numbers) -> tuple[int, ...]:
    return (len(numbers), *_shape(numbers[0])) if isinstance(numbers, tuple) else ()


def _held(what: str, computed: Numbers, answer: Numbers) -> Check:
    return Check(what, largest_gap(_flat(computed), _flat(answer)), TOLERANCE)


def toy_report() -> dict[str, Any]:
    """What `nablaframe lab toy` prints."""
    traces = {unit: asdict(trace(TOY, unit)) for unit in TRACES}
    checks = [
        _held(f"{f'unit {unit} zeroed' if unit else 'baseline'}: {name}", traces[unit][name], answer)
        for unit, answers in TRACES.items()
        for name, answer in answers.items()
    ]
    baseline = traces.pop(None)
    shapes = {name: _shape(baseline[name]) for name in TRACES[None]}
    parts = {"mlp": {**asdict(TOY), "baseline": baseline, "shapes": shapes, "interventions": list(traces.values())}}
    for name, dictionary in (("triangle", TRIANGLE), ("orthogonal", ORTHOGONAL)):
        cases = [asdict(recover(dictionary, a)) for a in dictionary.inputs]
        parts[name] = {"columns": dictionary.columns, "dot_products": dictionary.dot_products, "cases": cases}
        checks.append(_held(f"{name}: dot products", dictionary.dot_products, DOT_PRODUCTS[dictionary]))
        for case, answers in zip(cases, RECOVERIES[dictionary], strict=True):
            checks += [
                _held(f"{name} at {list(case['a'])}: {stage}", case[stage], answer)
                for stage, answer in zip(_STAGES, answers, strict=True)
            ]
    return {
        "format": 1,
        "command": "nablaframe lab toy",
        "python": platform.python_version(),
        "scope": "Every weight here was chosen. Passing says that the code matches the algebra, and nothing of any "
        "trained model. A value within the tolerance of zero is rounding.",
        **parts,
        "checks": [asdict(check) for check in checks],
        "passed": all(check.passed for check in checks),
    }
