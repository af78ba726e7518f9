"""What a figure's script draws beyond its declared layers: marks that name their own evidence, and computed numbers."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from nablaframe.audit.charts import subject
from nablaframe.audit.geometry import color_of, has_color
from nablaframe.audit.prose import quoted
from nablaframe.audit.readings import Drawing, SeenAxis, SeenMark
from nablaframe.audit.rulers import TOLERANCE, NumberRuler, Unreadable, number_ruler, read_number
from nablaframe.errors import UserError
from nablaframe.evidence import Release, resolve, split_pointer
from nablaframe.evidence.layout import is_data
from nablaframe.publish.figures import Figure
from nablaframe.publish.figures.marks import text_of
from nablaframe.publish.refs import Ref

CASE_TOLERANCE = 1e-4  # relative: a reference is often float32, and the browser computes in float64
_DECLARED_KEY = re.compile(r"\d+/\d+/\d+(/.*)?|cursor")


class Sources:
    """The values at marks' refs, read from the release."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._tensor = cache(lambda file, key: release.tensor(file, key).array())

    def value(self, text: str) -> Any:
        """Raises LookupError. A file with no values to point at, such as an image, gives None."""
        ref = Ref.parse(text)
        entry = self._release.files[ref.file]
        if not ref.pointer or not (entry.tensors or is_data(ref.file)):
            return resolve(None, ref.pointer)
        if not entry.tensors:
            return resolve(self._release.data(ref.file), ref.pointer)
        key, *indices = split_pointer(ref.pointer)
        try:
            element = self._tensor(ref.file, key)[tuple(map(int, indices))]
        except (UserError, ValueError):
            raise LookupError(text) from None
        return None if element.shape else element.item()


def _rulers(axis: SeenAxis) -> Iterator[NumberRuler]:
    """Each way in which a reader could take an undeclared axis's tick labels."""
    for is_log in (False, True):
        for in_points in (False, True):
            with suppress(Unreadable):
                yield number_ruler(axis.ticks, is_log, in_points)


def _reads_as(text: str, value: float) -> bool | None:
    """Whether some format prints the value so, or None if the text is no number."""
    number = read_number(text)
    if number is None or not math.isfinite(value):
        return None
    # The zeros that end a whole number may be rounding, and a bare number may be percentage points.
    half = Decimal("0.5").scaleb(int((number if "." in text or not number else number.normalize()).as_tuple().exponent))
    return any(abs(Decimal(str(value)) * unit - number) <= half for unit in ((1,) if "%" in text else (1, 100)))


def _shows(seen: SeenMark, value: float, drawing: Drawing) -> bool | None:
    """Whether the mark reads as the value, or None if there is no way to read it."""
    if seen.text:
        return _reads_as(seen.text, value)
    if seen.panel < 0:
        return None
    panel = drawing.panels[seen.panel]
    if seen.kind == "cell":
        fits = [bool(has_color(color_of(seen), [value], ruler, panel)[0]) for ruler in _rulers(panel.axes["color"])]
    elif seen.kind in ("dot", "rule", "bar"):
        fits = [
            abs(float(ruler.at(value)) - pixel) <= TOLERANCE
            for i, name in enumerate("xy")
            for ruler in _rulers(panel.axes[name])
            for pixel in (seen.box[i::2] if seen.kind == "bar" else [seen.centre[i]])
        ]
    else:
        return None
    return any(fits) if fits else None


def check_undeclared(figure: Figure, seen: SeenMark, drawing: Drawing, sources: Sources) -> str | bool:
    """What is wrong with a mark that no layer calls for, or else whether its value could be checked."""
    d = figure.declaration
    if not seen.ev.split():
        return False if d.illustration else f"A {quoted(seen.kind)} is drawn with no evidence behind it."
    if not d.script or (d.layers and _DECLARED_KEY.fullmatch(seen.key)):
        return f"{subject(seen)} does not belong in this state, or is drawn twice."
    try:
        value, *_ = map(sources.value, seen.ev.split())
    except LookupError:
        return f"{subject(seen)} names evidence that the release does not hold."
    if seen.veil:
        return f"{subject(seen)} {seen.veil}."
    shows = _shows(seen, value, drawing) if type(value) in (int, float) and math.isfinite(value) else None
    return f"{subject(seen)} does not show its value, {value:.3g}." if shows is False else bool(shows)


def expected_in(figure: Figure, state: Mapping[str, str]) -> dict[str, float]:
    """What the recorded reference cases say that the figure computes in this state."""
    return {name: value for case in figure.cases if case.state == state for name, value in case.shows.items()}


def check_computed(figure: Figure, drawing: Drawing, expected: Mapping[str, float]) -> Iterator[str]:
    for name in expected.keys() - {computed.name for computed in drawing.computed}:
        yield f"The figure does not show {quoted(name)}, which a reference case records."
    for computed in drawing.computed:
        name, label = quoted(computed.name), computed.label
        try:
            value = float(computed.value)
        except ValueError:
            yield f"The computed {name} is {quoted(computed.value)}, which is no number."
            continue
        wanted, spec = expected.get(computed.name), figure.declaration.formats.get(computed.name)
        if wanted is not None and not math.isclose(value, wanted, rel_tol=CASE_TOLERANCE, abs_tol=1e-9):
            yield f"The figure computes {name} as {value:.6g}, and the reference case records {wanted:.6g}."
        elif label.veil:
            yield f"The computed {name} {label.veil}."
        elif label.text != text_of(value, spec or "") and (spec is not None or not _reads_as(label.text, value)):
            yield f"The computed {name} is {value:.6g}, and reads {quoted(label.text)}."
