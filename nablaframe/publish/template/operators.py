"""Arithmetic, comparisons and logic that keep provenance. On an author's own data they are Python's."""

from collections.abc import Callable
from typing import Any

from nablaframe.publish.formula import apply
from nablaframe.publish.template.limits import check_length
from nablaframe.publish.template.lookup import Folder
from nablaframe.publish.template.numbers import elementwise
from nablaframe.publish.template.values import Value, derive, is_tracked, lift, plain, refuse

MAX_REPEAT = 1_000_000


def _pairwise(op: str, left: Any, right: Any) -> Value:
    """A list meets a number member by member, and another list pair by pair."""
    if not isinstance(plain(right), list):
        return elementwise(op, left, right)
    if not isinstance(plain(left), list):
        return lift([derive(op, left, item) for item in right])
    if len(left) != len(right):
        refuse(f"The two lists have {len(left)} and {len(right)} members.")
    return lift([derive(op, *pair) for pair in zip(left, right, strict=True)])


def arithmetic(op: str, left: Any, right: Any) -> Any:
    kinds = type(plain(left)), type(plain(right))
    if op == "+" and kinds in ((list, list), (str, str)):
        check_length(len(left) + len(right))
    if op == "+" and kinds == (list, list):
        return [*left, *right]
    if is_tracked([left, right]):
        if str in kinds:
            refuse(f"`{op}` does not apply to text.", "Join text with ~, and format numbers with `digits` or `pct`.")
        return _pairwise(op, left, right)
    if op == "+" and kinds == (str, str):
        return left + right
    if op == "*" and kinds in ((str, int), (list, int)) and len(left) * right <= MAX_REPEAT:
        return left * right
    return apply(op, left, right)


def compare(op: str, left: Any, right: Any) -> Any:
    if op == "in" and isinstance(plain(right), Folder | dict):
        return plain(left) in plain(right)
    if is_tracked(left) or is_tracked(right):
        lists = isinstance(plain(left), list), isinstance(plain(right), list)
        is_whole = op == "in" or not any(lists) or (all(lists) and op in ("==", "!="))
        return derive(op, left, right) if is_whole else _pairwise(op, left, right)
    return apply(op, plain(left), plain(right))


def negate(thing: Any) -> Any:
    return Value(not thing, ("not", thing.term)) if isinstance(thing, Value) else not thing


def connect(op: str, left: Any, later: Callable[[], Any]) -> Any:
    """`and` or `or`, which stops at `left` if that settles it."""
    if bool(left) == (op == "or"):
        return left
    right = later()
    return derive(op, left, right) if isinstance(left, Value) and isinstance(plain(right), bool) else right
