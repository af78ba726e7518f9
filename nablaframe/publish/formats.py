"""The one rounding rule: take a number's shortest decimal text, and round it half away from zero.

A spec is `[+][,][.N KIND]`. The runtime's JavaScript follows the same table of cases.
"""

import math
import re
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

MINUS = "−"
_SPEC = re.compile(r"(\+?)(,?)(?:\.(\d\d?)([f%pge]))?")
_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)
_WHOLE_FLOATS = 2**53


class FormatError(ValueError):
    """The value has no text, or the spec is not one."""


def round_decimal(number: float | Decimal, places: int) -> Decimal:
    return _EXACT.quantize(Decimal(str(number)), Decimal(1).scaleb(-places))


def _significant(size: Decimal, digits: int) -> Decimal:
    if not size:
        return Decimal(0)
    rounded = round_decimal(size, digits - 1 - size.adjusted())
    return round_decimal(rounded, digits - 1 - rounded.adjusted())  # 9.996 carries into a new leading digit


def _scientific(size: Decimal, places: int) -> tuple[Decimal, str]:
    rounded = _significant(size, places + 1)
    power = rounded.adjusted()
    return round_decimal(_EXACT.scaleb(rounded, -power), places), f"e{power}".replace("-", MINUS)


def _default(number: float, size: Decimal) -> tuple[Decimal, str]:
    if isinstance(number, int) or 100 <= size < _WHOLE_FLOATS or not size:
        return round_decimal(size, 0), ""
    if 1e-6 <= abs(number) < 100:
        return _significant(size, 3).normalize(), ""
    mantissa, suffix = _scientific(size, 2)
    return mantissa.normalize(), suffix


@lru_cache(maxsize=4096, typed=True)  # a figure's table repeats its steps and seeds
def _format_number(number: float, plus: str, comma: str, digits: str | None, kind: str | None) -> str:
    if isinstance(number, float) and not math.isfinite(number):
        raise FormatError("is NaN" if math.isnan(number) else "is infinite")
    size, places = Decimal(str(number)).copy_abs(), int(digits or 0)
    match kind:
        case "f":
            shown, suffix = round_decimal(size, places), ""
        case "%" | "p":
            shown, suffix = round_decimal(_EXACT.scaleb(size, 2), places), kind.strip("p")
        case "g":
            shown, suffix = _significant(size, max(places, 1)), ""
        case "e":
            shown, suffix = _scientific(size, places)
        case _:
            shown, suffix = _default(number, size)
    sign = "" if not shown else MINUS if number < 0 else plus
    return f"{sign}{shown:{comma}f}{suffix}"


def spoken_list(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0] if words else "none"


def format_value(value: object, spec: str = "") -> str:
    parts = _SPEC.fullmatch(spec)
    if parts is None:
        raise FormatError(f"has the unknown format {spec!r}")
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int() | float():
            return _format_number(value, parts[1], parts[2], parts[3], parts[4])
        case list():
            return spoken_list([format_value(item, spec) for item in value])
        case None:
            raise FormatError("is null")
    raise FormatError("is an object, not a single value")
