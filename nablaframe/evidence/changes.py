"""What differs between two versions of a file or a release, value by value."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from nablaframe.errors import UserError
from nablaframe.evidence.data import parse_data
from nablaframe.evidence.folder import read_small
from nablaframe.evidence.layout import MAX_DATA_BYTES, is_data, is_tensors, printable, shown
from nablaframe.evidence.pointers import leaves, pointer
from nablaframe.evidence.release import Release
from nablaframe.evidence.tensors import NUMPY_TYPES, StoredTensor, as_array, open_tensors


@dataclass(frozen=True)
class Change:
    """One value that differs. The pointer is empty for a whole file, and /KEY for a tensor."""

    file: str
    pointer: str
    kind: str  # "changed", "added" or "removed"
    old: Any = None
    new: Any = None
    detail: str = ""  # said in place of `old` and `new`, for tensors and whole files
    distance: float = math.inf  # |old - new| / max(1, |old|, |new|), which a tolerance bounds

    def __str__(self) -> str:
        place = shown(f"{self.file}#{self.pointer}" if self.pointer else self.file)
        if self.kind == "changed":
            return f"{place}: {printable(self.detail) or f'{_show(self.old)} -> {_show(self.new)}'}"
        value = printable(self.detail) or _show(self.new if self.kind == "added" else self.old)
        return f"{place}: {self.kind} {value}"


def _show(value: Any) -> str:
    text = printable(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= 200 else f"{text[:200]}…"


def compare(old: Release, new: Release) -> list[Change]:
    """Reordered keys, white space and a new provenance are no change."""
    changes = []
    for name in sorted(old.files.keys() | new.files.keys()):
        before, after = old.files.get(name), new.files.get(name)
        if before is None or after is None:
            changes.append(Change(name, "", "added" if after else "removed", detail="the whole file"))
            continue
        if before.sha256 != after.sha256:
            changes += compare_files(name, old.path(name), new.path(name))
    return changes


def compare_files(name: str, old: Path, new: Path) -> list[Change]:
    """For two files whose bytes differ."""
    try:
        if is_data(name):
            values = [parse_data(name, read_small(path, shown(name), MAX_DATA_BYTES)) for path in (old, new)]
            return list(_values(name, "", *values))
        if is_tensors(name):
            with open_tensors(old, name) as before, open_tensors(new, name) as after:
                if changes := list(_tensors(name, before, after)):
                    return changes
            if name.lower().endswith(".safetensors"):  # only its header's order or metadata differs
                return []
    except UserError as error:
        return [Change(name, "", "changed", detail=f"its bytes differ, and its values cannot be read ({error})")]
    return [Change(name, "", "changed", detail="its bytes differ")]


def _values(file: str, at: str, old: Any, new: Any) -> Iterator[Change]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, child in old.items():
            if key not in new:
                yield from (Change(file, p, "removed", old=leaf) for p, leaf in leaves(child, at + pointer([key])))
            elif isinstance(child, dict | list) or not _same(child, new[key]):
                yield from _values(file, at + pointer([key]), child, new[key])
        for key, child in new.items():
            if key not in old:
                yield from (Change(file, p, "added", new=leaf) for p, leaf in leaves(child, at + pointer([key])))
    elif not _same(old, new):
        yield Change(file, at, "changed", old, new, distance=_distance(old, new))


def _same(old: Any, new: Any) -> bool:
    """1 is 1.0 and NaN is NaN, but true is not 1."""
    return bool(old == new and isinstance(old, bool) == isinstance(new, bool)) or (old != old and new != new)


def _distance(old: Any, new: Any) -> float:
    if not all(type(value) is int or (type(value) is float and math.isfinite(value)) for value in (old, new)):
        return math.inf
    a, b = Fraction(old), Fraction(new)  # exact, since 2**53 + 1 is no float
    return float(abs(a - b) / max(Fraction(1), abs(a), abs(b)))


def _tensors(file: str, old: dict[str, StoredTensor], new: dict[str, StoredTensor]) -> Iterator[Change]:
    for key in sorted(old.keys() | new.keys()):
        at = pointer([key])
        kinds = [f"{side[key].dtype} {list(side[key].shape)}" for side in (old, new) if key in side]
        if key not in old or key not in new:
            yield Change(file, at, "added" if key in new else "removed", detail=f"a tensor, {kinds[0]}")
        elif old[key].shape != new[key].shape:
            yield Change(file, at, "changed", detail=" -> ".join(kinds))
        elif not {old[key].dtype, new[key].dtype} <= {*NUMPY_TYPES, "BF16"}:
            if old[key].info() != new[key].info():
                yield Change(file, at, "changed", detail="its bytes differ")
        else:
            change = _largest_difference(file, at, old[key], new[key])
            if kinds[0] != kinds[1]:
                detail = f"{kinds[0]} -> {kinds[1]}; {change.detail if change else 'the same values'}"
                yield replace(change or Change(file, at, "changed"), detail=detail, distance=math.inf)
            elif change:
                yield change


def _largest_difference(file: str, at: str, old: StoredTensor, new: StoredTensor) -> Change | None:
    """Chunk by chunk, so that memory stays flat."""
    import numpy as np

    count, start, distance = 0, 0, 0.0
    largest: tuple[float, int, Any, Any] = (-1.0, 0, None, None)
    for old_bytes, new_bytes in zip(old.chunks(), new.chunks(), strict=True):
        a, b = as_array(old.dtype, old_bytes), as_array(new.dtype, new_bytes)
        differing = np.flatnonzero((a != b) & ((a == a) | (b == b)))
        if len(differing):
            x, y = a[differing].astype(float), b[differing].astype(float)
            with np.errstate(all="ignore"):
                gaps = np.nan_to_num(abs(x - y), nan=math.inf, posinf=math.inf)
                if a.dtype.kind != "f" and b.dtype.kind != "f":
                    gaps = np.maximum(gaps, 1)  # integers too large for a float still differ
                relative = np.nan_to_num(
                    gaps / np.maximum(1, np.maximum(abs(x), abs(y))), nan=math.inf, posinf=math.inf
                )
            worst = int(differing[gaps.argmax()])
            if gaps.max() > largest[0]:
                largest = float(gaps.max()), start + worst, a[worst].item(), b[worst].item()
            count, distance = count + len(differing), max(distance, float(relative.max()))
        start += len(a)
    if not count:
        return None
    gap, position, before, after = largest
    index = [int(i) for i in np.unravel_index(position, old.shape)]
    detail = (
        f"{count:,} of {start:,} values differ; the largest difference is {gap:.6g}, at {index} ({before} -> {after})"
    )
    return Change(file, at, "changed", before, after, detail, distance)


@dataclass(frozen=True)
class Decision:
    """A difference in how the evidence is judged: a bar, a tag, or the log."""

    kind: str  # "bar", "tag" or "log"
    subject: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        change = (
            f"added: {self.new}"
            if self.old is None
            else f"removed: {self.old}"
            if self.new is None
            else f"{self.old} -> {self.new}"
        )
        return printable(f"{self.kind} {self.subject}: {change}")


def compare_decisions(old: Release, new: Release) -> list[Decision]:
    before, after = _decisions(old), _decisions(new)
    return [
        Decision(*key, before.get(key), after.get(key))
        for key in sorted(before.keys() | after.keys())
        if before.get(key) != after.get(key) and (key[0] != "tag" or (key in before and key in after))
    ]


def _decisions(release: Release) -> dict[tuple[str, str], str]:
    words = {True: "passed", False: "failed", None: "no verdict"}
    found = {("tag", shown(name)): entry.tag or "none" for name, entry in release.files.items()}
    for name, bar in release.bars.items():
        found["bar", name] = words[bar.passed]
        found |= {("bar", f"{name} ({o.case})"): words[o.passed] for o in bar.outcomes if o.case}
    for entry in release.log:
        found["log", entry.id[:8]] = f"{entry.kind} {entry.subject} {entry.text}".strip()
    return found
