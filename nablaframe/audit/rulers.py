"""Axes as a reader uses them: from the tick labels on the screen, and from nothing that the page's code says."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablaframe.audit.prose import quoted
from nablaframe.audit.readings import Label
from nablaframe.publish.figures import Axis

TOLERANCE = 1.5  # pixels
Floats = NDArray[np.float64]
_NUMBER = re.compile(r"([+-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e-?\d{1,3})?)([%kM]?)")
_POWERS = {"": 0, "%": -2, "k": 3, "M": 6}
_DATES = ("%Y", "%b %Y", "%d %b %Y", "%d %b %Y %H:%M", "%d %b %Y %H:%M:%S")


class Unreadable(Exception):
    """An axis that would mislead whoever read it. The message continues "The x axis …"."""


def read_number(text: str) -> Decimal | None:
    """A number as a page writes it. Its exponent tells how finely it was rounded."""
    match = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    return Decimal(match[1].replace(",", "")).scaleb(_POWERS[match[2]]) if match else None


def spaced(text: str) -> str:
    """As a browser shows it."""
    return " ".join(text.split())


def _line_through(xs: Floats, ys: Floats) -> tuple[float, float, float]:
    """The mean of each, and the slope by least squares."""
    x, y = float(xs.mean()), float(ys.mean())
    unit = float(np.ptp(xs)) or 1.0  # squares of tiny or huge values leave a float's range
    spread = (xs - x) / unit
    return x, y, float(spread @ (ys - y) / (spread @ spread)) / unit if spread.any() else 0.0


@dataclass(frozen=True)
class NumberRuler:
    is_log: bool
    origin: float
    start: float
    slope: float

    def at(self, values: Any) -> Floats:
        numbers = np.asarray(values, float)
        with np.errstate(all="ignore"):
            warped: Floats = np.log(numbers) if self.is_log else numbers
            return self.start + self.slope * (warped - self.origin)

    def reading(self, pixel: float) -> str:
        value = self.origin + (pixel - self.start) / self.slope
        return f"{np.exp(min(value, 700)) if self.is_log else value:.3g}"


@dataclass(frozen=True)
class CategoryRuler:
    places: dict[str, float]
    band: float  # infinite where there is one category

    def at(self, values: Any) -> Floats:
        return np.array([self.places.get(key, np.nan) for key in values])

    def reading(self, pixel: float) -> str:
        return quoted(min(self.places, key=lambda key: abs(self.places[key] - pixel)))


Ruler = NumberRuler | CategoryRuler


@lru_cache(256)
def number_ruler(ticks: tuple[Label, ...], is_log: bool, in_points: bool) -> NumberRuler:
    numbers = [read_number(tick.text) for tick in ticks]
    for tick, number in zip(ticks, numbers, strict=True):
        if number is None or (is_log and number <= 0):
            raise Unreadable(f"has the tick label {quoted(tick.text)}, which is no number on its scale")
    values = np.array(numbers, float) / (100 if in_points else 1)
    if len(set(values)) < 2:
        raise Unreadable("has fewer than two tick labels")
    pixels = np.array([tick.at for tick in ticks])
    ruler = NumberRuler(is_log, *_line_through(np.log(values) if is_log else values, pixels))
    if np.ptp(pixels) < 4 * TOLERANCE or not np.abs(ruler.at(values) - pixels).max() <= TOLERANCE / 2:
        listed = ", ".join(tick.text for tick in ticks)
        raise Unreadable(f"has tick labels that lie on no {'log' if is_log else 'linear'} scale: {quoted(listed)}")
    return ruler


def _in_seconds(ticks: Sequence[Label]) -> Iterator[Label]:
    """Dates as seconds since 1970. A bare time is on the day of the tick before it."""
    day = ""
    for tick in ticks:
        text = f"{day} {tick.text}" if re.fullmatch(r"[\d:]+:\d\d", tick.text) else tick.text
        day, moment = " ".join(text.split()[:3]), None
        for pattern in _DATES:
            with suppress(ValueError):
                moment = datetime.strptime(text, pattern).replace(tzinfo=UTC)
        if moment is None:
            raise Unreadable(f"has the tick label {quoted(tick.text)}, which is no date")
        yield replace(tick, text=f"{moment.timestamp():.0f}")


def _ticked(texts: list[str], labels: list[str], used: Sequence[int]) -> list[int]:
    """The category of each tick. An axis labels those in use, or every n-th, or some in their order."""
    if [labels[i] for i in used] == texts:
        return list(used)
    for stride in range(max(1, len(labels) // len(texts)), len(labels) + 1):
        if labels[::stride] == texts:
            return list(range(0, len(labels), stride))
    remaining, found = iter(enumerate(labels)), []
    for text in texts:
        found.append(next((i for i, label in remaining if label == text), -1))
        if found[-1] < 0:
            raise Unreadable(f"has the tick label {quoted(text)}, which is no category or is out of its order")
    return found


def category_ruler(ticks: tuple[Label, ...], axis: Axis, used: set[Any]) -> CategoryRuler:
    if not ticks:
        raise Unreadable("has no tick labels")
    texts, needed = [spaced(tick.text) for tick in ticks], [i for i, key in enumerate(axis.categories) if key in used]
    ticked = _ticked(texts, list(map(spaced, axis.labels)), needed)
    is_thinned = not set(needed) <= set(ticked)
    if is_thinned and (len(ticks) < 2 or len(set(np.diff(ticked))) > 1):
        raise Unreadable(f"has no tick label for {quoted(axis.labels[min(set(needed) - set(ticked))])}")
    # A label of white space has no box, so it takes its place from the others.
    steps = np.array(ticked if is_thinned else range(len(ticks)), float)
    written, pixels = np.array(list(map(bool, texts))), np.array([tick.at for tick in ticks])
    if not written.any():
        raise Unreadable("has only blank tick labels")
    middle, start, pitch = _line_through(steps[written], pixels[written])
    if np.abs(start + pitch * (steps - middle) - pixels)[written].max() > TOLERANCE:
        raise Unreadable("has tick labels that are unevenly spaced")
    placed = enumerate(range(len(axis.categories)) if is_thinned else ticked)
    places = {axis.categories[i]: start + pitch * (step - middle) for step, i in placed}
    return CategoryRuler(places, abs(pitch) if written.sum() > 1 else np.inf)


def declared_ruler(ticks: tuple[Label, ...], axis: Axis, used: set[Any]) -> Ruler:
    """`used` holds the categories that marks stand on."""
    if axis.scale == "category":
        return category_ruler(ticks, axis, used)
    if axis.scale == "time":
        return number_ruler(tuple(_in_seconds(ticks)), False, False)
    return number_ruler(ticks, axis.scale == "log", axis.format.endswith("p"))
