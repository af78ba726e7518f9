"""Reads a column of dates, for a time axis. One spelling must fit all of them, and in one way only."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile

from nablaframe.errors import UserError

_DAYS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y", "%b %Y", "%B %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ISO = "ISO"


def _seconds(text: str, pattern: str) -> float | None:
    """A time that names no zone is shown as it is written, and any other in UTC."""
    try:
        moment = datetime.fromisoformat(text) if pattern == _ISO else datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _candidates(text: str) -> list[str]:
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return [_ISO]
    ends_in_a_year = re.search(r"(?:[ .-]\d{4}|[/-]\d\d|/\d{4})(?: |$)|^\d{4}/", text)
    return [day + clock for day in _DAYS for clock in _CLOCKS[: None if ":" in text else 1]] if ends_in_a_year else []


def read_dates(texts: Sequence[str], pattern: str, at: str, *, required: bool) -> dict[str, float]:
    """Each text's seconds since 1970. Unless they are `required`, texts that start with no date give nothing."""
    readings = {
        each: list(takewhile(lambda seconds: seconds is not None, (_seconds(text, each) for text in texts)))
        for each in ([pattern] if pattern else _candidates(texts[0]))
    }
    most = max(map(len, readings.values()), default=0)
    if not most and not required:
        return {}
    if most < len(texts):
        remedy = 'Leave it out with `where`, or give the axis `dates: "PATTERN"` or `scale: category`.'
        raise UserError.at(
            at, f"{texts[most][:40]!r} cannot be read as a date{' like the others' * bool(most)}.", remedy
        )
    first, *others = (each for each, seconds in readings.items() if len(seconds) == most)
    if other := next((each for each in others if readings[each] != readings[first]), None):
        remedy = f'Give the x axis `dates: "{first}"` or `dates: "{other}"`.'
        raise UserError.at(at, f"dates such as {texts[0]} may have the day or the month first.", remedy)
    return {text: seconds for text, seconds in zip(texts, readings[first], strict=True) if seconds is not None}
