"""Rows and their fields. Each cell keeps the ref that it came from. The runtime's rows.js follows the same rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from nablaframe.errors import UserError
from nablaframe.publish.figures.keys import is_number, key_of
from nablaframe.publish.figures.layers import Condition
from nablaframe.publish.figures.sources import MAX_ROWS, Match
from nablaframe.publish.refs import Ref


class Cell(NamedTuple):
    """`ref` is empty for what only a name or a place says."""

    value: Any
    ref: str = ""


Nest: TypeAlias = "Cell | list[Nest]"
_ABSENT = Cell(None)


@dataclass(slots=True)
class Row:
    node: Any
    ref: str
    index: int
    match: Match


@dataclass(slots=True)
class Record:
    """One cell for each field that was asked for. A null and a missing field are alike."""

    cells: Mapping[str, Cell]
    origin: str

    def __getitem__(self, field: str) -> Cell:
        return self.cells.get(field, _ABSENT)


def rows_of(matches: Sequence[Match]) -> list[Row]:
    rows: list[Row] = []
    for place, match in enumerate(matches):
        ref = str(match.ref)
        if isinstance(match.value, list):
            rows += (Row(item, f"{ref}/{i}", i, match) for i, item in enumerate(match.value))
        else:
            rows.append(Row(match.value, ref, place, match))
    return rows


def field_names(rows: Sequence[Row]) -> list[str]:
    """Fields to suggest in place of a misspelt one."""

    def paths(node: Any, prefix: str) -> Iterator[str]:
        if isinstance(node, list):
            yield from paths(node[0] if node else None, prefix)
        elif isinstance(node, dict):
            for key, value in node.items():
                yield from paths(value, f"{prefix}.{key}" if prefix else key)
        else:
            yield prefix or "value"

    return list(dict.fromkeys(name for row in rows[:20] for name in (*row.match.fields, *paths(row.node, ""))))


def records_of(rows: Sequence[Row], fields: Sequence[str], at: str) -> list[Record]:
    """One record for each row, or, where its fields hold lists, for each place in those lists."""
    records: list[Record] = []

    def zip_lists(nests: dict[str, Nest], row: Row, index: int) -> None:
        lengths = {field: len(nest) for field, nest in nests.items() if isinstance(nest, list)}
        if not lengths:
            if nests.get("index") is _ABSENT:
                nests["index"] = Cell(index)
            records.append(Record(nests, row.match.origin))  # type: ignore[arg-type]
        elif len(set(lengths.values())) > 1:
            sizes = ", ".join(f"`{field}` has {length}" for field, length in lengths.items())
            raise UserError.at(at, f"the lists at {row.ref} differ in length: {sizes}.", "Give each its own layer.")
        else:
            for i in range(max(lengths.values())):
                zip_lists({f: nest[i] if isinstance(nest, list) else nest for f, nest in nests.items()}, row, i)

    for row in rows:
        zip_lists({field: _field(row, field) for field in fields}, row, row.index)
        if len(records) > MAX_ROWS:
            raise UserError.at(at, f"a layer reads {MAX_ROWS:,} rows at most.", "Record a summary or a sample.")
    return records


def satisfies(record: Record, condition: Condition) -> bool:
    value = record[condition.field].value
    if condition.least is not None and not (is_number(value) and value >= condition.least):
        return False
    if condition.most is not None and not (is_number(value) and value <= condition.most):
        return False
    key = key_of(value)
    return key not in condition.without and (not condition.among or key in condition.among)


def _field(row: Row, field: str) -> Nest:
    if field in row.match.fields:
        return Cell(row.match.fields[field])
    if field == "value" and not isinstance(row.node, dict):
        return _leaves(row.node, row.ref)
    nest = _ABSENT if field == "index" and isinstance(row.node, list) else _walk(row.node, row.ref, field)
    return Cell(row.match.ref.file) if nest is _ABSENT and field == "file" else nest


@lru_cache(maxsize=4096)
def _step(key: str) -> str:
    return str(Ref("").child(key)).removeprefix("#")


def _leaves(node: Any, ref: str) -> Nest:
    if isinstance(node, list):
        return [_leaves(item, f"{ref}/{i}") for i, item in enumerate(node)]
    return _ABSENT if node is None or isinstance(node, dict) else Cell(node, ref)


def _walk(node: Any, ref: str, path: str) -> Nest:
    """A dot parts two steps, unless a key holds it."""
    if isinstance(node, dict):
        if path in node:
            return _leaves(node[path], ref + _step(path))
        for dot in (i for i in reversed(range(len(path))) if path[i] == "." and path[:i] in node):
            return _walk(node[path[:dot]], ref + _step(path[:dot]), path[dot + 1 :])
    elif isinstance(node, list):
        head, _, rest = path.partition(".")
        if not (head.isascii() and head.isdigit()):
            return [_walk(item, f"{ref}/{i}", path) for i, item in enumerate(node)]
        if (i := int(head)) < len(node):
            return _walk(node[i], f"{ref}/{i}", rest) if rest else _leaves(node[i], f"{ref}/{i}")
    return _ABSENT
