"""What the probe read off the screen. Positions are pixels in the window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Label:
    """`veil` says why a reader would not see it, and is empty if they would. A tick's centre is `at`."""

    text: str
    veil: str
    at: float = 0


@dataclass(frozen=True, slots=True)
class Look:
    color: str
    shape: str
    dash: str


@dataclass(frozen=True)
class SeenAxis:
    ticks: tuple[Label, ...]
    label: Label


@dataclass(frozen=True)
class SeenPanel:
    key: str
    title: Label
    axes: Mapping[str, SeenAxis]
    swatches: Sequence[Sequence[float]]  # left, right, red, green, blue
    symbols: Sequence[Sequence[float]]  # the centre of each that is no mark


@dataclass(frozen=True)
class Pixels:
    width: int
    height: int
    packed: Sequence[int]  # red is the low byte


@dataclass(frozen=True, slots=True)
class SeenMark:
    kind: str
    key: str
    series: str
    ev: str
    text: str
    panel: int  # its place among the drawing's panels, or -1
    link: str | None
    box: Sequence[float]  # left, top, right, bottom
    vertices: Sequence[float]  # x, y, x, y
    look: Look
    veil: str
    cell: Sequence[int]  # a table entry's row and column
    pixels: Pixels | None
    tooltip: Sequence[str] | None  # None if the pointer was not tried on it

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2


@dataclass(frozen=True)
class SeriesName:
    """An entry of a legend, with the looks of its key, or a line's direct label, with its own."""

    series: str
    label: Label
    looks: tuple[Look, ...]


@dataclass(frozen=True)
class SeenControl:
    name: str
    label: str
    shown: str


@dataclass(frozen=True)
class Computed:
    name: str
    value: str
    label: Label


@dataclass(frozen=True)
class Drawing:
    """One figure in one state. `shapes`, and `texts` with digits, count what is neither mark, axis nor legend."""

    marks: list[SeenMark]
    panels: list[SeenPanel]
    names: list[SeriesName]
    controls: list[SeenControl]
    headings: list[Label]
    computed: list[Computed]
    shapes: int
    texts: int


def _panel(raw: dict[str, Any]) -> SeenPanel:
    axes = {
        name: SeenAxis(tuple(Label(**tick) for tick in raw[name]["ticks"]), Label(**raw[name]["label"]))
        for name in ("x", "y", "color")
    }
    return SeenPanel(raw["key"], Label(**raw["title"]), axes, raw["swatches"], raw["symbols"])


def drawing_of(raw: dict[str, Any]) -> Drawing:
    return Drawing(
        [
            SeenMark(**mark | {"look": Look(**mark["look"]), "pixels": mark["pixels"] and Pixels(**mark["pixels"])})
            for mark in raw["marks"]
        ],
        list(map(_panel, raw["panels"])),
        [
            SeriesName(name["series"], Label(**name["label"]), tuple(Look(**look) for look in name["looks"]))
            for name in raw["names"]
        ],
        [SeenControl(**control) for control in raw["controls"]],
        [Label(**heading) for heading in raw["headings"]],
        [Computed(item["name"], item["value"], Label(**item["label"])) for item in raw["computed"]],
        raw["shapes"],
        raw["texts"],
    )
