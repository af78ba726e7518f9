"""Filters that summarise numbers and say how to print them."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from nablaframe.publish.formats import format_value
from nablaframe.publish.template.rows import as_list, column, count
from nablaframe.publish.template.values import Value, derive, known, lift, plain, refuse


def _styled(thing: Any, flag: str = "", rounding: str = "") -> Value:
    value = lift(thing)
    flags, dot, earlier = value.spec.partition(".")
    flags = "".join(mark for mark in "+," if mark in flags + flag)
    return replace(value, spec=flags + (rounding or dot + earlier))


def _rounding(kind: str, usual: int) -> Callable[..., Value]:
    def style(thing: Any, digits: int = usual) -> Value:
        if plain(digits) not in range(21):
            refuse("The number of digits must be a whole number from 0 to 20.")
        if isinstance(text := plain(thing), str):
            refuse(f"{lift(thing).label} is the text {text[:40]!r}, not a number.")
        return _styled(thing, rounding=f".{int(digits)}{kind}")

    return style


def elementwise(op: str, thing: Any, *arguments: Any) -> Value:
    """`op` on a number, or on each number of a list."""
    value = lift(thing)
    if not isinstance(value.raw, list):
        return derive(op, value, *arguments)
    return derive("each", op, value, *arguments)


def _summary(op: str) -> Callable[..., Any]:
    def summarise(rows: Any, attribute: Any = None) -> Any:
        values = column(rows, attribute)
        if op == "all" and not values.raw:
            refuse(
                "`all` has an empty list, of which anything is true.",
                "If `where` chose its rows, check how the values are spelled.",
            )
        summary = derive(op, values, spec="" if op in ("any", "all") else values.spec)
        if op in ("min", "max") and attribute is not None:  # as in Jinja: the row, not its field
            return as_list(rows).child(values.raw.index(summary.raw))
        return summary

    return summarise


def _phrase(spec: str, words: tuple[str, ...], *values: Value) -> Value:
    return replace(lift(values), spec=spec, words=words)


def range_(rows: Any, joiner: str = " to ") -> Value:
    values = as_list(rows)
    return _phrase(values.spec, ("", plain(joiner), ""), derive("min", values), derive("max", values))


def tally(rows: Any) -> Value:
    """How many are true, of how many."""
    values = as_list(rows)
    return _phrase("", ("", " of ", ""), derive("sum", derive("each", "bool", values)), count(values))


def _t_coverage(t: float, freedom: int) -> float:
    """P(|T| < t) for Student's t, by its finite series in the cosine of atan(t / √ν)."""
    angle, odd = math.atan(t / math.sqrt(freedom)), freedom % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if odd else math.sin(angle) * total


@cache
def t_quantile(level: float, freedom: int) -> float:
    low, high = 0.0, 1e4
    while high - low > 1e-9:
        middle = (low + high) / 2
        low, high = (middle, high) if _t_coverage(middle, freedom) < level else (low, middle)
    return round(high, 6)


def interval(rows: Any, level: float = 0.95) -> Value:
    """The mean, with Student's t confidence interval."""
    values, level = as_list(rows), plain(level)
    if not 0 < level <= 0.999:
        refuse("The level of an interval is a share, such as 0.95.")
    mean, error = derive("mean", values), derive("/", derive("std", values), derive("sqrt", count(values)))
    margin = derive("*", t_quantile(level, len(values) - 1), error)
    words = ("", f" ({format_value(level * 100)}% CI ", " to ", ")")
    return _phrase(values.spec, words, mean, derive("-", mean, margin), derive("+", mean, margin))


def spread(rows: Any) -> Value:
    """The mean, plus or minus the sample standard deviation."""
    values = as_list(rows)
    return _phrase(values.spec, ("", " ± ", ""), derive("mean", values), derive("std", values))


def _round(thing: Any, precision: int = 0) -> Value:
    return _styled(elementwise("round", thing, precision), rounding=f".{max(int(precision), 0)}f")


def _number(thing: Any, whole: bool) -> Value:
    """Keys are text, even the seeds of {"0": …, "1": …}."""
    if isinstance(text := plain(thing), str):
        number = int(text) if whole else float(text)
        return known(number) if isinstance(thing, Value) else lift(number)
    return elementwise("int", thing) if whole else lift(thing)


def yesno(thing: Any, yes: str = "yes", no: str = "no") -> Value:
    value = lift(thing)
    if value.raw not in (True, False):
        refuse(f"{value.label} is {value.raw!r}, neither true nor false.", "Compare it with something.")
    return derive("if", value, yes, no)


def named(thing: Any, name: str) -> Value:
    if not re.fullmatch(r"[A-Za-z0-9.:/-]+", name):
        refuse(f"`{name}` cannot name a LaTeX value.", "Use letters, digits, dots and hyphens.")
    return replace(lift(thing), name=name)


FILTERS: dict[str, Callable[..., Any]] = {
    "pct": _rounding("%", 1),
    "points": _rounding("p", 1),
    "digits": _rounding("f", 2),
    "sig": _rounding("g", 3),
    "sci": _rounding("e", 1),
    "signed": lambda thing: _styled(thing, flag="+"),
    "commas": lambda thing: _styled(thing, flag=","),
    **{op: _summary(op) for op in ("min", "max", "sum", "mean", "median", "std", "any", "all")},
    **{op: lambda thing, op=op: elementwise(op, thing) for op in ("abs", "sqrt", "log", "exp")},
    "round": _round,
    "int": lambda thing: _number(thing, whole=True),
    "float": lambda thing: _number(thing, whole=False),
    "range": range_,
    "tally": tally,
    "interval": interval,
    "spread": spread,
    "yesno": yesno,
    "plural": lambda number, one, many=None: derive("if", derive("==", number, 1), one, many or f"{one}s"),
    "named": named,
}
