"""How a derived value or a claim follows from the evidence: a small language of JSON arrays.

A formula is a constant or `[op, *arguments]`, and `["ev", i]` is its i-th input. The build, `verify` and the page's
runtime all evaluate it. Sums run left to right, so that every Python and every browser gets the same bits.
"""

import json
import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from nablaframe.publish.formats import round_decimal

MAX_DEPTH = 200
MAX_ITEMS = 10_000_000
_MAX_BITS = 4096


class FormulaError(ValueError):
    """The formula is malformed, or does not apply to these inputs."""


def _shown(value: Any) -> str:
    if value is None or isinstance(value, str | int | float):
        return json.dumps(value, ensure_ascii=False)[:60]
    return "a list" if isinstance(value, list) else "an object"


def _number(value: Any) -> Any:
    if not isinstance(value, int | float) or value != value:
        raise FormulaError(f"{_shown(value)} is not a number")
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        raise FormulaError("a number is too large")
    return +value


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise FormulaError(f"{_shown(value)} is not a list")
    return value


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *numbers: function(*map(_number, numbers))


def _ordered(values: Sequence[Any]) -> Sequence[Any]:
    """All text or all numbers: a NaN would otherwise win or lose by its place in the list."""
    return values if all(isinstance(value, str) for value in values) else [_number(value) for value in values]


def _order(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: compare(*_ordered((left, right)))


def _filled(values: Any) -> list[Any]:
    if not _list(values):
        raise FormulaError("the list is empty")
    return _list(values)


def _power(base: float, exponent: float) -> float:
    whole = isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= _MAX_BITS
    return base**exponent if whole else math.pow(base, exponent)


def _sum(values: Any) -> Any:
    return reduce(operator.add, map(_number, _list(values)), 0)


def _mean(values: Any) -> Any:
    return _sum(values) / len(_filled(values))


def _median(values: Any) -> Any:
    ranked = sorted(map(_number, _filled(values)))
    middle = len(ranked) // 2
    return ranked[middle] if len(ranked) % 2 else (ranked[middle - 1] + ranked[middle]) / 2


def _std(values: Any) -> float:
    if len(_list(values)) < 2:
        raise FormulaError("a spread needs at least two values")
    mean = _mean(values)
    return math.sqrt(_sum([(value - mean) * (value - mean) for value in values]) / (len(values) - 1))


def _round(number: float, places: int) -> float:
    if abs(places) > 99:
        raise FormulaError("too many decimals")
    return float(round_decimal(number, places))


def _get(container: Any, key: Any) -> Any:
    try:
        return (container if isinstance(container, dict) else _list(container))[key]
    except LookupError:
        raise FormulaError(f"a row has no {_shown(key)}") from None


def _at(value: Any, path: Sequence[Any]) -> Any:
    return reduce(_get, path, value)


def matching(items: Any, path: Sequence[Any], op: str, *arguments: Any, keep: bool = True) -> list[int]:
    """The places of the items that `where` keeps, or that `unless` does."""
    return [i for i, item in enumerate(_list(items)) if bool(_simple(op)(_at(item, path), *arguments)) == keep]


def ranking(items: Any, path: Sequence[Any], descending: bool) -> list[int]:
    keys = _ordered([_at(item, path) for item in _list(items)])
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=bool(descending))


def firsts(items: Any) -> list[int]:
    """The place of each distinct item's first occurrence."""
    places: dict[Any, int] = {}
    for place, item in enumerate(_list(items)):
        places.setdefault((json.dumps(item, sort_keys=True),) if isinstance(item, list | dict) else item, place)
    return list(places.values())


def _concat(*lists: Any) -> list[Any]:
    if sum(len(_list(items)) for items in lists) > MAX_ITEMS:
        raise FormulaError(f"a list has more than {MAX_ITEMS:,} members")
    return [item for items in lists for item in items]


def _with(rows: Any, key: Any, value: Any) -> list[Any]:
    if isinstance(value, list | dict):
        raise FormulaError("`with` adds a single value")
    return [{**row, key: value} for row in _list(rows)]


def _each(op: str, items: Any, *arguments: Any) -> list[Any]:
    """Like `with`, it may not copy a list into every member: nested, that would grow without bound."""
    if op in ("list", "concat", "if"):
        raise FormulaError(f"`each` does not take `{op}`")
    function = _simple(op)
    return [function(item, *arguments) for item in _list(items)]


def _simple(op: str) -> Callable[..., Any]:
    if op not in _SIMPLE:
        raise FormulaError(f"{_shown(op)} is not an operation")
    return _SIMPLE[op]


_SIMPLE: dict[str, Callable[..., Any]] = {
    "+": _numeric(operator.add),
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "//": _numeric(operator.floordiv),
    "%": _numeric(operator.mod),
    "**": _numeric(_power),
    "neg": _numeric(operator.neg),
    "abs": _numeric(abs),
    "sqrt": _numeric(math.sqrt),
    "log": _numeric(math.log),
    "exp": _numeric(math.exp),
    "int": _numeric(int),
    "round": _numeric(_round),
    "==": operator.eq,
    "!=": operator.ne,
    "<": _order(operator.lt),
    "<=": _order(operator.le),
    ">": _order(operator.gt),
    ">=": _order(operator.ge),
    "in": lambda item, container: item in container,
    "bool": bool,
    "not": operator.not_,
    "and": lambda left, right: bool(left and right),
    "or": lambda left, right: bool(left or right),
    "if": lambda condition, yes, no: yes if condition else no,
    "list": lambda *items: list(items),
    "get": _get,
    "slice": lambda items, start, stop: _list(items)[start:stop],
    "concat": _concat,
    "reverse": lambda items: _list(items)[::-1],
    "len": len,
    "min": lambda values: min(_ordered(_filled(values))),
    "max": lambda values: max(_ordered(_filled(values))),
    "sum": _sum,
    "mean": _mean,
    "median": _median,
    "std": _std,
    "any": lambda values: any(_list(values)),
    "all": lambda values: all(_list(values)),
    "sort": lambda items, path, descending: [items[i] for i in ranking(items, path, descending)],
    "unique": lambda items: [items[i] for i in firsts(items)],
    "with": _with,
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **_SIMPLE,
    "each": _each,
    "where": lambda items, *test: [items[i] for i in matching(items, *test)],
    "unless": lambda items, *test: [items[i] for i in matching(items, *test, keep=False)],
}


def apply(op: str, *arguments: Any) -> Any:
    try:
        return (_OPERATIONS.get(op) or _simple(op))(*arguments)
    except FormulaError:
        raise
    except ZeroDivisionError:
        raise FormulaError("it divides by zero") from None
    except (ArithmeticError, TypeError, ValueError):
        raise FormulaError(f"`{op}` does not apply to {', '.join(map(_shown, arguments))}") from None


def evaluate(formula: Any, inputs: Sequence[Any], depth: int = 0) -> Any:
    match formula:
        case ["ev", int(index)] if 0 <= index < len(inputs):
            return inputs[index]
        case [str(op), *arguments] if depth < MAX_DEPTH:
            return apply(op, *(evaluate(argument, inputs, depth + 1) for argument in arguments))
        case list():
            raise FormulaError(f"the formula is malformed, or nested more than {MAX_DEPTH} deep")
    return formula


_INFIX = {"+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "in", "and", "or"}


def describe(formula: Any, names: Sequence[str], nested: bool = False) -> str:
    """The formula as one would write it, with `names` for its inputs."""
    match formula:
        case ["ev", int(index)]:
            return names[index]
        case [op, left, right] if op in _INFIX:
            text = f"{describe(left, names, True)} {op} {describe(right, names, True)}"
            return f"({text})" if nested else text
        case [op, *arguments]:
            inner = ", ".join(describe(argument, names) for argument in arguments)
            return f"[{inner}]" if op == "list" else f"{op}({inner})"
    return json.dumps(formula, ensure_ascii=False)
