"""Keys: the text by which a value names a category, a panel, a series or a control's option.

The runtime's `keyOf` gives the same text, so numbers are written as JavaScript writes them.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e-\d+)?", re.ASCII)


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def key_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return "none" if value is None else str(value)
    decimal = Decimal(repr(value + 0.0)).normalize()
    if not decimal.is_finite():
        return str(decimal)
    return format(decimal, "f" if -7 < decimal.adjusted() < 21 else "e")


def spellings(text: str) -> tuple[str, ...]:
    """The keys that an author may mean by `text`: `1e-3` also means 0.001, and `True` true."""
    if _NUMBER.fullmatch(text) and not text.isdigit():
        return text, key_of(float(text))
    return (text, text.lower()) if text.lower() in ("true", "false") else (text,)


def captured(text: str) -> str | float:
    """What `{name}` matched in a path. `3` and `1e-4` are numbers; `007` and `1.10` stay text."""
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else text


def ordered_keys(values: Iterable[Any], first: Sequence[str] = ()) -> tuple[str, ...]:
    """Distinct keys: those of `first`, then numbers by size, true before false, or anything else as it was met."""
    distinct = [value for _, value in dict.fromkeys((type(value), value) for value in values)]
    if all(map(is_number, distinct)) or all(isinstance(value, bool) for value in distinct):
        distinct.sort(reverse=not all(map(is_number, distinct)))
    keys = dict.fromkeys(map(key_of, distinct))
    wanted = [key for text in first for key in spellings(text) if key in keys]
    return tuple(dict.fromkeys([*wanted, *keys]))


def field_label(field: str, labels: Mapping[str, str]) -> str:
    return labels.get(field, field.replace("_", " "))


def key_label(field: str, key: str, labels: Mapping[str, str], *, alone: bool = False) -> str:
    """`alone`: no axis or control names the field, so that `0` must read `seed 0`."""
    if (label := labels.get(f"{field}={key}", labels.get(key))) is not None:
        return label
    if not _NUMBER.fullmatch(key):
        return f"{field_label(field, labels)}: {key}" if alone and key in ("true", "false") else key
    number = key.replace("-", "−")
    return f"{field_label(field, labels)} {number}" if alone else number
