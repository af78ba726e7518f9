"""The lab page's constructions and worked answers, and the reference cases for what its figures compute."""

from nablaframe import record
from nablaframe.lab.answers import TOLERANCE, toy_report
from nablaframe.lab.toy import ORTHOGONAL, TOY, TRIANGLE, Dictionary, recover, trace
from nablaframe.lab.vectors import Matrix, Vector, dot


def numbered(**vectors: Vector) -> dict[str, float]:
    return {f"{name} {i}": value for name, vector in vectors.items() for i, value in enumerate(vector, start=1)}


def trace_case(unit: int | None) -> dict[str, object]:
    result = trace(TOY, unit)
    terms = {f"unit {j} to y": vector for j, vector in enumerate(result.contributions, start=1)}
    terms |= {"delta": result.delta, "y": result.y}
    shows = numbered(z=result.z, h=result.h, **terms)
    shows |= {f"{name} score": dot(TOY.score, vector) for name, vector in terms.items()}
    shows |= {"untouched": trace(TOY).s} if unit else {}
    return {"state": {"answers": "shown", "zero": unit or "none"}, "shows": shows}


def dictionary_cases(dictionary: Dictionary, more: Matrix) -> list[dict[str, object]]:
    results = [recover(dictionary, a) for a in (*dictionary.inputs, *more)]
    return [
        {
            "state": {"answers": "shown", **{f"a{i}": a for i, a in enumerate(result.a, start=1)}},
            "shows": {
                **numbered(r=result.r, readout=result.readout, recovered=result.reconstruction),
                "error": result.squared_error,
            },
        }
        for result in results
    ]


def rounded(value: object) -> object:
    """Rounding error from the square roots would print as a value."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return 0.0 if isinstance(value, float) and abs(value) < TOLERANCE else value


report = toy_report()
cases = {
    "mlp": [trace_case(unit) for unit in (None, 1, 2, 3, 4)],
    "triangle": dictionary_cases(TRIANGLE, ((0, 0, 0), (0.25, 1.5, 0.75), (0, 0, 1.25))),
    "orthogonal": dictionary_cases(ORTHOGONAL, ((0, 1.5), (0.75, 2))),
}
record("results/lab.json", rounded({part: report[part] for part in (*cases, "passed")}), tolerance=TOLERANCE)
record("results/lab-cases.json", rounded(cases), tolerance=TOLERANCE)
