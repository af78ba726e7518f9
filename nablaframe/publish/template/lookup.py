"""`ev`: the release's folders, files and keys, reached by name or by a glob."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined

from nablaframe.evidence import Release, is_data, is_image
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.sources import Step
from nablaframe.publish.refs import Ref
from nablaframe.publish.template.values import Known, Value, known, refuse


class Missing(ChainableUndefined, StrictUndefined):
    """A name that is not there. It may be tested with `is defined`; any other use reports the first missing key."""

    __slots__ = ()


def natural(name: str) -> list[Any]:
    """A sort key under which seed-2 comes before seed-10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _missing(owner: str, key: object, choices: Iterable[object]) -> Missing:
    return Missing(hint=f"{owner} has no `{key}`. {suggest(str(key), map(str, choices))}".rstrip())


def _whole_file(release: Release, name: str) -> Value:
    if is_image(name):
        return known(f"evidence/{name}")
    if not is_data(name):
        refuse(
            f"evidence/{name} holds no values that prose can print.",
            "Show it in a figure, or record a summary as JSON.",
        )
    return Value(release.data(name), Ref(name))


class Folder:
    """A folder of the release. A file goes by its stem, or by its full name where stems clash."""

    def __init__(self, release: Release, prefix: str, names: Iterable[str]) -> None:
        self._release, self._prefix = release, prefix
        self._below: dict[str, list[str]] = {}
        self._files: dict[str, list[str]] = {}
        self._opened: dict[str, Folder] = {}
        for name in names:
            head, slash, rest = name.partition("/")
            if slash:
                self._below.setdefault(head, []).append(rest)
            else:
                self._files.setdefault(PurePosixPath(name).stem, []).append(name)

    def __iter__(self) -> Iterator[Value]:
        return map(known, sorted({*self._below, *self._files}, key=natural))

    def __len__(self) -> int:
        return len({*self._below, *self._files})

    def __contains__(self, key: object) -> bool:
        return key in self._below or key in self._files

    def _child(self, key: str) -> Any:
        if self._prefix + key in self._release.files:
            return _whole_file(self._release, self._prefix + key)
        if key in self._below:
            if key not in self._opened:
                self._opened[key] = Folder(self._release, f"{self._prefix}{key}/", self._below[key])
            return self._opened[key]
        if key not in self._files:
            return self._in_namesake(key)
        names = [name for name in self._files[key] if is_data(name)] or self._files[key]
        if len(names) > 1:
            refuse(f"`{key}` could be {' or '.join(names)}.", f'Give the whole name, as in ["{names[0]}"].')
        return _whole_file(self._release, self._prefix + names[0])

    def _in_namesake(self, key: str) -> Any:
        """results.json and results/ may stand side by side, and `ev.results` then reaches into both."""
        namesake = f"{self._prefix.removesuffix('/')}.json"
        if self._prefix and namesake in self._release.files:
            return look_up(_whole_file(self._release, namesake), key)
        return _missing(f"evidence/{self._prefix}", key, [*self._below, *self._files])


def look_up(owner: Value | Folder, key: Any) -> Any:
    """The member of evidence under `key`: always data, never a Python attribute."""
    if isinstance(owner, Folder):
        return owner._child(str(key))
    if isinstance(owner.raw, dict):
        name = key if isinstance(key, str) or key in owner.raw else str(key)
        return owner.child(name) if name in owner.raw else _missing(owner.label, key, owner.raw)
    if not isinstance(owner.raw, list):
        return Missing(hint=f"{owner.label} is a single value, and has no `{key}`.")
    if re.fullmatch(r"-?\d+", str(key)) and -len(owner) <= int(key) < len(owner):
        return owner.child(int(key))
    advice = "" if isinstance(key, int) else f' Pick a row first, or take `| column("{key}")`.'
    return Missing(hint=f"{owner.label} is a list of {len(owner)}, and has no `{key}`.{advice}")


def _row(source: Value, fields: dict[str, Any]) -> Value:
    term: Any = ("list", source.term)
    for key, value in fields.items():
        term = ("with", term, key, Known(value))
    return Value(
        {**source.raw, **fields},
        ("get", term, 0),
        member=lambda key: known(fields[key]) if key in fields else source.child(key),
    )


def glob(release: Release, pattern: str) -> Value:
    """The rows of every matching file as one table. Each row gains `file`, and a field for each `{name}`."""
    matches = dict(Step.of(pattern.removeprefix("evidence/"), "[^/]").matches(filter(is_data, release.files)))
    if not matches:
        refuse(f"No JSON, CSV or TSV file in evidence/ matches `{pattern}`.")
    raws: list[Any] = []
    terms: list[Any] = []
    origins: list[tuple[Value, int | None, dict[str, Any]]] = []
    for file in sorted(matches, key=natural):
        source = _whole_file(release, file)
        is_table = isinstance(source.raw, list)
        rows = source.raw if is_table else [source.raw]
        if not all(isinstance(row, dict) for row in rows):
            refuse(f"evidence/{file} is neither an object nor a list of rows.")
        named = {
            key: int(part) if isinstance(part, float) and part.is_integer() else part
            for key, part in matches[file].items()
        }
        for key, value in named.items():
            if any(row.get(key, value) != value for row in rows):
                refuse(f"evidence/{file} has a field `{key}` that differs from its path.", f"Rename {{{key}}}.")
        fields = named if any("file" in row for row in rows) else {"file": file, **named}
        term: Any = source.term if is_table else ("list", source.term)
        for key, value in fields.items():
            term = ("with", term, key, value)
        terms.append(term)
        raws.extend({**row, **fields} for row in rows)
        origins.extend((source, i if is_table else None, fields) for i in range(len(rows)))

    def member(place: int) -> Value:
        source, i, fields = origins[place]
        return _row(source if i is None else source.child(i), fields)

    return Value(raws, ("concat", *terms), member=member)
