"""Whether a mark stands where its values put it. Each rule gives what is wrong, or None."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nablaframe.audit.readings import SeenMark, SeenPanel
from nablaframe.audit.rulers import TOLERANCE, CategoryRuler, Floats, NumberRuler, Ruler
from nablaframe.publish.figures import Axis, Mark, Point

_THINNED_FROM = 2000  # points


@dataclass(frozen=True)
class Frame:
    """A panel, and its axes as read from their tick labels."""

    panel: SeenPanel
    axes: Mapping[str, Axis]
    rulers: Mapping[str, Ruler]

    def place(self, points: Sequence[Point]) -> Floats:
        """One row of x and y for each point, with NaN along an axis that it spans."""
        xs, ys = [point.x for point in points], [point.y for point in points]
        return np.stack([self.rulers["x"].at(xs), self.rulers["y"].at(ys)], axis=1)

    def slack(self, dodged: bool) -> Floats:
        """How far from its place a mark may be, along x and y."""
        bands = [ruler.band if isinstance(ruler := self.rulers[name], CategoryRuler) else 0 for name in "xy"]
        return np.array([max(TOLERANCE, band / 2) if dodged or band == np.inf else TOLERANCE for band in bands])


def _off(frame: Frame, point: Point, wanted: Floats, found: Sequence[float] | Floats, slack: Floats) -> str | None:
    for i, (name, value) in enumerate((("x", point.x), ("y", point.y))):
        if value is not None and not abs(found[i] - wanted[i]) <= slack[i]:
            stated = f"{value:.3g}" if isinstance(value, float) else f"“{value}”"
            where = f"{name} = {frame.rulers[name].reading(found[i])}"
            return f"is drawn at {where}, {abs(found[i] - wanted[i]):.0f} px from the evidence's {stated}"
    return None


def _dot(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    if max(seen.box[2] - seen.box[0], seen.box[3] - seen.box[1]) < 2:
        return "is too small to see"
    return _off(frame, mark.points[0], frame.place(mark.points)[0], seen.centre, frame.slack(dodged=True))


def _label(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    """It must be in its row or column. How far past the end of a bar it lies says nothing."""
    slack = np.array([frame.slack(True)[i] if frame.axes[n].categories else np.inf for i, n in enumerate("xy")])
    return _off(frame, mark.points[0], frame.place(mark.points)[0], seen.centre, slack)


def _stroke(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    """An interval, a rule or a cursor: upright or level, so its box gives its ends."""
    left, top, right, bottom = seen.box
    if mark.kind != "interval" and max(right - left, bottom - top) < 8:
        return "does not span its panel"
    ends = (mark.points[0], mark.points[-1])
    wanted, slack = frame.place(ends), frame.slack(dodged=mark.kind == "interval")
    xs, ys = (left, right), (top, bottom)
    found = zip(*(pair[::-1] if a > b else pair for pair, a, b in zip((xs, ys), *wanted, strict=True)), strict=True)
    return next(filter(None, (_off(frame, *end, slack) for end in zip(ends, wanted, found, strict=True))), None)


def _bar(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    along = 1 if frame.axes["x"].categories else 0
    name, point = "xy"[along], mark.points[0]
    ruler, domain = frame.rulers[name], frame.axes[name].domain
    assert isinstance(ruler, NumberRuler)
    if seen.box[3 - along] - seen.box[1 - along] < 0.1:
        return "is too thin to see"
    rises = float((point.x, point.y)[along] or 0) >= 0
    base, end = (seen.box[along], seen.box[along + 2])[:: 1 if rises == (ruler.slope > 0) else -1]
    found = (seen.centre[0], end) if along else (end, seen.centre[1])
    if problem := _off(frame, point, frame.place([point])[0], found, frame.slack(dodged=True)):
        return problem
    start = min(max(0, domain[0]), domain[1]) if domain else 0
    if (start or not ruler.is_log) and abs(base - ruler.at(start)) > TOLERANCE:
        return f"starts at {name} = {ruler.reading(base)}, and should start at {start:g}"
    return None


def _bin(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    left, top, right, bottom = seen.box
    foot, head = mark.points
    if frame.axes["y"].scale == "log" or frame.axes["y"].domain:  # the axis may not reach zero
        foot = Point(foot.x, None)
    wanted, slack = frame.place([foot, head]), frame.slack(dodged=False)
    return _off(frame, head, wanted[1], (right, top), slack) or _off(frame, foot, wanted[0], (left, bottom), slack)


def near(points: Floats, others: Floats) -> NDArray[np.bool_]:
    """For each point, whether one of `others` is within about two pixels. Linear in both, by a grid of pixels."""

    def cells(places: Floats) -> NDArray[np.int64]:
        whole: NDArray[np.int64] = np.nan_to_num(places).clip(-1e6, 1e6).round().astype(np.int64)
        return (whole[:, 0] << 32) + whole[:, 1]

    around = np.array([(dx << 32) + dy for dx in range(-2, 3) for dy in range(-2, 3)])
    return np.isin(cells(points), (np.unique(cells(others))[:, None] + around).ravel())


def _traced(vertices: Floats) -> Floats:
    """A point at every pixel along a path."""
    length = np.concatenate([[0], np.hypot(*np.diff(vertices, axis=0).T).cumsum()])
    steps = np.concatenate([length, np.arange(0, min(length[-1], 1e7))])
    return np.stack([np.interp(steps, length, column) for column in vertices.T], axis=1)


def _path(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    wanted, found = frame.place(mark.points), np.reshape(np.array(seen.vertices, float), (-1, 2))
    slack = frame.slack(dodged=False)
    if mark.kind != "cloud" and len(found) == len(wanted):
        wrong = np.flatnonzero(~(np.abs(found - wanted) <= slack).all(axis=1))
        return (
            f"has a point that {_off(frame, mark.points[i := wrong[0]], wanted[i], found[i], slack)}"
            if wrong.size
            else None
        )
    if not len(found) or (mark.kind != "cloud" and len(wanted) < _THINNED_FROM // 2):
        return f"has {len(found):,} points, and the evidence has {len(wanted):,}"
    wanted[:, slack == np.inf] = found[0, slack == np.inf]
    if not (known := near(found, wanted)).all():
        x, y = (frame.rulers[name].reading(pixel) for name, pixel in zip("xy", found[known.argmin()], strict=True))
        return f"has a point at x = {x}, y = {y}, where the evidence has none"
    if not (drawn := near(wanted, found if mark.kind == "cloud" else _traced(found))).all():
        point = mark.points[drawn.argmin()]
        return f"leaves out the point at x = {point.x}, y = {point.y}"
    return None


def has_color(colors: Floats, values: Sequence[float | None], ruler: Ruler, panel: SeenPanel) -> NDArray[np.bool_]:
    """Whether each colour is on the colour bar at its value. Values past an end take that end's."""
    swatches = np.array(sorted(map(tuple, panel.swatches)), float).reshape(-1, 5)
    matches = np.zeros(len(values), bool)
    for shift in (-TOLERANCE, 0, TOLERANCE) if len(swatches) else ():
        at = np.searchsorted(swatches[1:, 0], ruler.at(values) + shift)
        matches |= (swatches[at, 2:] == colors).all(axis=1)
    return matches


def color_of(seen: SeenMark) -> Floats:
    return np.array([seen.look.color.split(",") if seen.look.color else [-1] * 3], float)


def _cell(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    (point,), sizes = mark.points, (seen.box[2] - seen.box[0], seen.box[3] - seen.box[1])
    for size, ruler in zip(sizes, (frame.rulers["x"], frame.rulers["y"]), strict=True):
        if isinstance(ruler, CategoryRuler) and ruler.band < np.inf and not 0.5 < size / ruler.band < 1.2:
            return "does not fill its row and column"
    if not has_color(color_of(seen), [point.value], frame.rulers["color"], frame.panel)[0]:
        return f"does not have the colour that the colour bar gives to {point.value:.3g}"
    return _off(frame, point, frame.place([point])[0], seen.centre, frame.slack(dodged=False))


def _raster(mark: Mark, seen: SeenMark, frame: Frame) -> str | None:
    image, shape = seen.pixels, [len(frame.axes[name].categories) for name in "xy"]
    if image is None or [image.width, image.height] != shape:
        return f"is not an image of {shape[0]:,} by {shape[1]:,} cells that fills its box"
    ranks = [{key: i for i, key in enumerate(frame.axes[name].categories)} for name in "xy"]
    cells = np.array([(ranks[0][str(point.x)], ranks[1][str(point.y)]) for point in mark.points]).reshape(-1, 2)
    corner, slack = np.array(seen.box[:2]), frame.slack(dodged=False)
    found, wanted = corner + (cells + 0.5) * (np.array(seen.box[2:]) - corner) / shape, frame.place(mark.points)
    if (moved := np.flatnonzero(~(np.abs(found - wanted) <= slack).all(axis=1))).size:
        return f"has a cell that {_off(frame, mark.points[moved[0]], wanted[moved[0]], found[moved[0]], slack)}"
    rgba = np.array(image.packed, "<u4").view(np.uint8).reshape(image.height, image.width, 4)
    shown, values = rgba[cells[:, 1], cells[:, 0]].astype(float), [point.value for point in mark.points]
    if not (right := has_color(shown[:, :3], values, frame.rulers["color"], frame.panel) & (shown[:, 3] == 255)).all():
        point = mark.points[right.argmin()]
        return f"does not have, at x = {point.x}, y = {point.y}, the colour of the evidence's {point.value:.3g}"
    return "colours a cell that the evidence leaves empty" if np.count_nonzero(rgba[..., 3]) > len(cells) else None


RULES: dict[str, Callable[[Mark, SeenMark, Frame], str | None]] = {
    "dot": _dot,
    "label": _label,
    "bar": _bar,
    "bin": _bin,
    "cell": _cell,
    "raster": _raster,
    **dict.fromkeys(("interval", "rule", "cursor"), _stroke),
    **dict.fromkeys(("line", "band", "cloud"), _path),
}
