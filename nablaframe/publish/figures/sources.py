"""From a source's `PATH#POINTER` to the values that it matches in the release."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from nablaframe.errors import UserError
from nablaframe.evidence import Release, is_data, split_pointer
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.keys import captured
from nablaframe.publish.figures.layers import Source
from nablaframe.publish.refs import Ref

MAX_ROWS = 1_000_000
_MAX_WILDCARDS = 4  # in one name: each one more multiplies the time that a failing match can take
_WILDCARD = re.compile(r"(\*\*/|\*|\{[^{}]+\})")
_ARRAY_INDEX = re.compile(r"0|[1-9]\d{0,8}", re.ASCII)


@dataclass(frozen=True)
class Read:
    """What a page must embed. A lazy read rides beside the page, until a script asks for it."""

    file: str
    tensor: str | None = None
    lazy: bool = False


@dataclass(frozen=True)
class Step:
    """One step of a pointer: a key, or, with a `pattern`, every key that matches. The runtime takes the same steps."""

    key: str
    pattern: str | None
    names: tuple[str, ...]

    @classmethod
    def of(cls, text: str, anything: str = ".") -> "Step":
        parts = _WILDCARD.split(text)
        if len(parts) == 1:
            return cls(text, None, ())
        wild = {"**/": "(?:.*/)?", "*": f"{anything}*"}
        pattern = "".join(wild.get(p, f"({anything}+?)") if i % 2 else re.escape(p) for i, p in enumerate(parts))
        return cls(text, pattern, tuple(part[1:-1] for part in parts[1::2] if part[0] == "{"))

    def matches(self, keys: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        if self.pattern is None:
            if self.key in keys:
                yield self.key, {}
            return
        pattern = re.compile(self.pattern, re.DOTALL)
        for key in keys:
            if match := pattern.fullmatch(key):
                yield key, dict(zip(self.names, map(captured, match.groups()), strict=True))


@dataclass(frozen=True)
class Part:
    """One file or tensor of a source, with the fields that its name gave."""

    file: str
    tensor: str | None
    fields: Mapping[str, Any]


@dataclass(frozen=True)
class Match:
    value: Any
    ref: Ref
    fields: Mapping[str, Any]
    origin: str


@dataclass(frozen=True)
class Located:
    """A source, with its globs resolved."""

    source: Source
    parts: tuple[Part, ...]
    steps: tuple[Step, ...]

    def reads(self, *, lazy: bool = False) -> list[Read]:
        return [Read(part.file, part.tensor, lazy) for part in self.parts]

    def matches(self, release: Release) -> list[Match]:
        """Every value that the pointer reaches. A tensor is a nest of lists."""
        found: list[Match] = []
        dead_end = ""
        for part in self.parts:
            level = [self._root(part, release)]
            fixed = True
            for step in self.steps:
                fixed = fixed and step.pattern is None
                below = [child for match in level for child in _descend(match, step, fixed=fixed)]
                if level and not below:
                    dead_end = suggest(step.key, _keys(level[0].value))
                level = below
            found += level
        if not found:
            raise UserError.at(self.source.at, f"{self.source.path} has nothing at {self.source.pointer}.", dead_end)
        return found

    def _root(self, part: Part, release: Release) -> Match:
        if part.tensor is None:
            return Match(release.data(part.file), Ref(part.file), part.fields, str(Ref(part.file)))
        ref = Ref(part.file).child(part.tensor)
        return Match(release.tensor(part.file, part.tensor).array().tolist(), ref, part.fields, str(ref))


def locate(source: Source, release: Release, *, as_rows: bool = False) -> Located:
    """`as_rows`: a tensor's elements are to be rows, so its axes become steps."""
    path = unicodedata.normalize("NFC", source.path).removeprefix("./")
    if path not in release.files:
        path = path.removeprefix("evidence/")
    if any(len(_WILDCARD.findall(name)) > _MAX_WILDCARDS for name in f"{path}/{source.pointer}".split("/")):
        raise UserError.at(source.at, f"one name may hold {_MAX_WILDCARDS} wildcards at most.")
    step = Step.of(path, "[^/]")
    files = [(path, {})] if path in release.files else list(step.matches(release.files))
    if not files:
        raise UserError.at(source.at, f"no file in evidence/ matches {path}.", suggest(path, release.files))
    if all(is_data(file) for file, _ in files):
        keys = split_pointer(f"/{source.pointer.removeprefix('/')}") if source.pointer else []
        return Located(source, tuple(Part(file, None, fields) for file, fields in files), tuple(map(Step.of, keys)))
    name = source.pointer.removeprefix("/") or "*"
    parts = tuple(
        Part(file, tensor, {**fields, **more})
        for file, fields in files
        for tensor, more in Step.of(name).matches(release.files[file].tensors)
    )
    if not parts or (not source.pointer and as_rows and len(parts) > len(files)):
        known = suggest(name, release.files[files[0][0]].tensors) or "A figure reads JSON, CSV, TSV or tensors."
        raise UserError.at(source.at, f"name a tensor of {path}, as in FILE#NAME.", known)
    return Located(source, parts, _axes(source, parts, release) if as_rows else ())


def _axes(source: Source, parts: tuple[Part, ...], release: Release) -> tuple[Step, ...]:
    shapes = [release.files[part.file].tensors[part.tensor or ""].shape for part in parts]
    if (size := sum(map(math.prod, shapes))) > MAX_ROWS:
        raise UserError.at(source.at, f"a chart reads {MAX_ROWS:,} values at most, not {size:,}.", "Record a slice.")
    dims = source.dims or {1: ("index",), 2: ("row", "column")}.get(len(shapes[0]), ())
    if wrong := [shape for shape in shapes if len(shape) != len(dims)]:
        raise UserError.at(source.at, f"the tensor has shape {list(wrong[0])}.", "Name each of its axes in `dims`.")
    return tuple(Step.of(f"{{{dim}}}") for dim in dims)


def _keys(value: Any) -> list[str]:
    """In the order that a browser keeps: keys that look like indices come first."""
    if isinstance(value, dict):
        return sorted(value, key=lambda key: int(key) if _ARRAY_INDEX.fullmatch(key) else math.inf)
    return list(map(str, range(len(value)))) if isinstance(value, list) else []


def _descend(match: Match, step: Step, *, fixed: bool) -> Iterator[Match]:
    for key, fields in step.matches(_keys(match.value)):
        ref = match.ref.child(key)
        value = match.value[key if isinstance(match.value, dict) else int(key)]
        yield Match(value, ref, {**match.fields, **fields}, str(ref) if fixed else match.origin)
