"""Filters that choose, order and group the members of a list. Each keeps the provenance of what it returns."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from jinja2 import Environment, Undefined, pass_environment

from nablaframe.publish.formula import apply, firsts, matching, ranking
from nablaframe.publish.template.lookup import Folder, look_up
from nablaframe.publish.template.values import Known, Value, derive, known, lift, plain, refuse

_COMPARISONS = {
    **{op: op for op in ("==", "!=", "<", "<=", ">", ">=", "in")},
    "eq": "==",
    "equalto": "==",
    "ne": "!=",
    "lt": "<",
    "lessthan": "<",
    "le": "<=",
    "gt": ">",
    "greaterthan": ">",
    "ge": ">=",
    "bool": "bool",
}


class Group(NamedTuple):
    grouper: Any
    list: Value


def member(owner: Any, key: Any) -> Any:
    if isinstance(owner, Value | Folder):
        return look_up(owner, key)
    if isinstance(owner, Group) and key in Group._fields:
        return getattr(owner, key)
    try:
        return owner[int(key) if isinstance(owner, list | tuple) else key]
    except (LookupError, TypeError, ValueError):
        return look_up(lift(owner), key)


def items(owner: Any) -> list[tuple[Any, Any]]:
    if isinstance(owner, dict):
        return list(owner.items())
    if not isinstance(plain(owner), dict | Folder):
        refuse(f"{lift(owner).label} is not an object, so it has no keys.")
    return [(key, member(owner, key.raw)) for key in owner]


def as_list(thing: Any) -> Value:
    """A list as it is; the values of an object or a folder."""
    is_object = isinstance(thing, dict | Folder) or (isinstance(thing, Value) and isinstance(thing.raw, dict))
    found = lift([value for _, value in items(thing)] if is_object else thing)
    if not isinstance(found.raw, list):
        refuse(f"{found.label} is a single value, not a list.")
    return Value(found.raw, found.term, thing.spec, found.member) if is_object and isinstance(thing, Value) else found


def path_to(rows: Value, field: Any) -> list[Any]:
    """`weak.loss` is two steps, unless a row has a key of just that name."""
    field = plain(field)
    if not isinstance(field, str):
        return [] if field is None else [field]
    if any(isinstance(row, dict) and field in row for row in rows.raw):
        return [field]
    path: list[Any] = []
    sample = rows.raw[0] if rows.raw else None
    for step in field.split("."):
        path.append(int(step) if isinstance(sample, list) and step.lstrip("-").isdecimal() else step)
        sample = (
            sample.get(step) if isinstance(sample, dict) else sample[0] if isinstance(sample, list) and sample else None
        )
    return path


def column(rows: Any, field: Any) -> Value:
    table = as_list(rows)
    path = path_to(table, field)
    if not path:
        return table
    if table.is_listed:
        return lift([reduce(member, path, row) for row in table])
    raw, term = table.raw, table.term
    for key in path:
        if not all(isinstance(row, list) or (isinstance(row, dict) and key in row) for row in raw):
            plain([reduce(member, path, row) for row in table])  # fails, naming the row that lacks the key
        raw, term = apply("each", "get", raw, key), ("each", "get", term, key)
    return Value(raw, term, member=lambda i: reduce(member, path, table.child(i)))


def _check_comparable(tested: Value, wanted: Any) -> None:
    """The text "0" is not the number 0, and a filter that confuses them would quietly keep no row."""
    for one in wanted if isinstance(wanted, list) else [wanted]:
        other = int if isinstance(one, str) else str
        if not isinstance(one, str | int) or not re.fullmatch(r"-?\d{1,15}", str(one)) or one in tested.raw:
            continue
        if any(type(raw) is other and raw == other(one) for raw in tested.raw):
            refuse(
                f"The rows hold {other(one)!r}, not {one!r}.",
                "Give a number for a number, as with `| int`, and text for text.",
            )


def _keep(rows: Any, field: Any, op: str, arguments: tuple[Any, ...], keep: bool = True) -> Value:
    table = as_list(rows)
    tested = column(table, field)
    if op in ("==", "!=", "in") and arguments:
        _check_comparable(tested, plain(arguments[0]))
    places = matching(tested.raw, [], op, *plain(arguments), keep=keep)
    verb, test = "where" if keep else "unless", (op, *(lift(argument).term for argument in arguments))
    term = (verb, table.term, ("list", *path_to(table, field)), *test)
    return table.subset(places, term, ("len", (verb, tested.term, ("list",), *test)))


def where(rows: Any, fields: Any = None, /, **named: Any) -> Value:
    """The rows whose fields equal these values, or are among them where a list is given."""
    table = as_list(rows)
    for field, wanted in {**(fields or {}), **named}.items():
        table = _keep(table, field, "in" if isinstance(plain(wanted), list) else "==", (wanted,))
    return table


def pick(rows: Any, fields: Any = None, /, **named: Any) -> Any:
    found = where(rows, fields, **named)
    if len(found) != 1:
        test = ", ".join(f"{field}={plain(wanted)!r}" for field, wanted in {**(fields or {}), **named}.items())
        refuse(f"{len(found)} rows of {as_list(rows).label} match {test}.", "`pick` needs exactly one.")
    return found.child(0)


def _selector(keep: bool, by_field: bool) -> Callable[..., Value]:
    @pass_environment
    def select(environment: Environment, rows: Any, *arguments: Any) -> Value:
        field, rest = (arguments[0], arguments[1:]) if by_field else (None, arguments)
        test, rest = (rest[0], rest[1:]) if rest else ("bool", ())
        if test in _COMPARISONS:
            return _keep(rows, field, _COMPARISONS[test], rest, keep)
        table = as_list(rows)
        path = path_to(table, field)
        kept = lift(
            [row for row in table if bool(environment.call_test(test, reduce(member, path, row), rest)) == keep]
        )
        return Value(kept.raw, kept.term, member=kept.member, size=Known(len(kept)))

    return select


@pass_environment
def map_(environment: Environment, rows: Any, *arguments: Any, attribute: Any = None, **named: Any) -> Value:
    if attribute is not None:
        return column(rows, attribute)
    name, *rest = arguments
    return lift([environment.call_filter(name, row, rest, named) for row in as_list(rows)])


def listed(thing: Any) -> Value:
    """As `list` does in Python: an object gives its keys."""
    return lift(list(thing)) if isinstance(plain(thing), dict | Folder) else as_list(thing)


def sort(rows: Any, reverse: bool = False, attribute: Any = None) -> Value:
    table = listed(rows)
    places = ranking(column(table, attribute).raw, [], reverse)
    return table.subset(places, ("sort", table.term, ("list", *path_to(table, attribute)), bool(reverse)))


def unique(rows: Any) -> Value:
    table = as_list(rows)
    return table.subset(firsts(table.raw), ("unique", table.term), ("len", ("unique", table.term)))


def reverse(rows: Any) -> Value:
    table = listed(rows)
    return table.subset(list(range(len(table)))[::-1], ("reverse", table.term))


def groupby(rows: Any, attribute: Any) -> list[Group]:
    if isinstance(plain(attribute), list):
        refuse("`groupby` takes one field.", "Group each group again, in a loop inside this one.")
    table = as_list(rows)
    keys, path = column(table, attribute), ("list", *path_to(table, attribute))
    groups: dict[Any, list[int]] = {}
    for place in ranking(keys.raw, [], False):
        groups.setdefault(keys.raw[place], []).append(place)
    return [
        Group(keys.child(places[0]), table.subset(places, ("where", table.term, path, "==", key), Known(len(places))))
        for key, places in groups.items()
    ]


def count(thing: Any) -> Value:
    if isinstance(thing, Folder):
        return known(len(thing))
    value = lift(thing)
    if value.size is not None:
        return Value(len(value), value.size)
    if value.is_listed and any(isinstance(item, dict | Folder) for item in value.raw):
        return known(len(value))
    return lift(len(thing)) if isinstance(thing, dict) else derive("len", value)


def default(thing: Any, otherwise: Any = "", boolean: bool = False) -> Any:
    return otherwise if isinstance(thing, Undefined) or (boolean and not thing) else thing


FILTERS: dict[str, Callable[..., Any]] = {
    "where": where,
    "pick": pick,
    "column": column,
    "map": map_,
    "select": _selector(keep=True, by_field=False),
    "reject": _selector(keep=False, by_field=False),
    "selectattr": _selector(keep=True, by_field=True),
    "rejectattr": _selector(keep=False, by_field=True),
    "sort": sort,
    "unique": unique,
    "reverse": reverse,
    "groupby": groupby,
    "list": listed,
    "values": as_list,
    "keys": lambda owner: [key for key, _ in items(owner)],
    "items": items,
    "dictsort": lambda owner: sorted(items(owner), key=lambda pair: plain(pair[0])),
    "first": lambda rows: look_up(listed(rows), 0),
    "last": lambda rows: look_up(listed(rows), -1),
    "flatten": lambda lists: lift([item for inner in as_list(lists) for item in as_list(inner)]),
    "count": count,
    "length": count,
    "default": default,
}
