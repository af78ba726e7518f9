"""CSV and TSV as pandas, spreadsheets and experiment trackers write them: rows of typed cells."""

import csv
import io
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nablaframe.errors import UserError
from nablaframe.evidence.cells import NUMBER, Cell, type_columns
from nablaframe.evidence.data import decode
from nablaframe.evidence.layout import MAX_DATA_BYTES, printable, shown

Line = tuple[int, list[str]]

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,299})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SUMMARY = re.compile(r"(?i)(?:grand )?(total|sum)s?:?|(?:average|avg|mean)[.:]?")


@dataclass(frozen=True)
class ColumnLayout:
    name: str
    index: int
    numeric: bool
    spelled: dict[str, str]  # the value, as JSON, of each cell that is neither empty nor plainly its own value


@dataclass(frozen=True)
class TableLayout:
    """All that was inferred, so that a page can get the same rows from the same bytes without inferring anything."""

    delimiter: str
    skip: tuple[int, ...]  # among the records that hold anything, those that are no data: the header, titles, comments
    columns: tuple[ColumnLayout, ...]


@dataclass(frozen=True)
class _Table:
    delimiter: str
    skip: tuple[int, ...]
    names: dict[int, str]
    cells: dict[str, list[str]]
    values: dict[str, list[Cell]]


def parse_table(name: str, raw: bytes) -> list[dict[str, Cell]]:
    values = _read(name, raw).values
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def table_layout(name: str, raw: bytes) -> TableLayout:
    table, columns = _read(name, raw), []
    for index, column in table.names.items():
        values = dict(zip(table.cells[column], table.values[column], strict=True))
        numeric = any(value != cell for cell, value in values.items() if cell)
        spelled = {
            cell: json.dumps(value)
            for cell, value in values.items()
            if numeric and cell and not (_JSON_NUMBER.fullmatch(cell) and value == json.loads(cell))
        }
        columns.append(ColumnLayout(column, index, numeric, spelled))
    return TableLayout(table.delimiter, table.skip, tuple(columns))


def _read(name: str, raw: bytes) -> _Table:
    where = shown(name)
    text = decode(raw, where)
    if "\0" in text:
        raise UserError.at(where, "holds NUL bytes, so it is damaged or not UTF-8 text.", "Save it as UTF-8.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DATA_BYTES))
    declared = re.match(r'"?sep=([^"\r\n])"?[\r\n]', text)  # Excel's own hint
    delimiter = declared[1] if declared else _delimiter(text, "\t,;|" if name.lower().endswith(".tsv") else ",;\t|")
    records = list(_lines(text, delimiter, where, strict=True))
    if not (lines := records[bool(declared) :]):
        return _Table(delimiter, tuple(range(len(records))), {}, {}, {})
    start = _header_index(lines)
    header = lines[start]
    body = [line for line in lines[start + 1 :] if _is_data(line[1], header[1])]
    names = _column_names(header, body, where)
    numbers = [number for number, _ in body]
    cells = {column: [row[index] if index < len(row) else "" for _, row in body] for index, column in names.items()}
    values = type_columns(cells, numbers, delimiter, where)
    if len(body) > 2:
        _refuse_second_header(list(values.values()), f"{where}:{numbers[0]}")
        _refuse_summary(list(values.values()), f"{where}:{numbers[-1]}")
    kept = set(numbers)
    return _Table(delimiter, tuple(i for i, line in enumerate(records) if line[0] not in kept), names, cells, values)


def _is_data(row: list[str], header: list[str]) -> bool:
    """Not a comment, a rule of dashes, or the header again where logs were joined end to end."""
    rule = len(row) > 1 and not row[0].strip("-") and not "".join(row).strip("-")
    return row != header and not rule and not _is_comment(row, len(header))


def _lines(text: str, delimiter: str, where: str, strict: bool) -> Iterator[Line]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        problem = "has a quotation mark that is not closed where its cell ends."
        raise UserError.at(f"{where}:{number}", problem, 'Close it, and write a mark inside a cell as "".') from None


def _delimiter(text: str, candidates: str) -> str:
    """The one that splits the most rows evenly. Decimal commas split the rows but not the header, so they lose."""

    def evenness(delimiter: str) -> tuple[int, int]:
        sample = itertools.islice(_lines(text[: 1 << 20], delimiter, "", strict=False), 100)
        widths = Counter(len(row) for _, row in sample if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    best = max(candidates, key=evenness)
    first = next(_lines(text[: 1 << 20], best, "", strict=False), (0, []))[1]
    rows = min(100, sum(1 for line in text[: 1 << 20].splitlines() if line.strip()))
    return best if len(first) > 1 or 2 * evenness(best)[0] > rows else candidates[0]


def _is_comment(row: Sequence[str], width: int) -> bool:
    return row[0].startswith("#") and (
        len(row) != width or (width > 1 and row[0].startswith("# ") and not any(row[1:]))
    )


def _header_index(lines: Sequence[Line]) -> int:
    """Passes over comments, and titles: rows with one cell above a wider table."""
    width = Counter(len(row) for _, row in lines[:100]).most_common(1)[0][0]
    filled = max(sum(map(bool, row)) for _, row in lines[:100])
    for index, (_, row) in enumerate(lines):
        title = filled > 1 and row[0] and not any(row[1:])
        if not title and not _is_comment(row, width):
            return index
    return 0


def _column_names(header: Line, body: Sequence[Line], where: str) -> dict[int, str]:
    line, (first, *rest) = header
    names = [first.removeprefix("# "), *rest]  # as numpy.savetxt writes a header
    last = max(index for index, name in enumerate(names) if name)
    for number, row in body:
        if len(row) <= last or any(row[len(names) :]):
            problem = f"has {len(row)} cells, and the header on line {line} has {len(names)}."
            remedy = "Give every row a cell for each column, and quote any cell that holds the separator."
            raise UserError.at(f"{where}:{number}", problem, remedy)
    named = [name for name in names if name]
    # Whole numbers name columns too (years, steps, pandas' defaults), but then they count upwards.
    if all(map(NUMBER.fullmatch, named)) and not (
        len(named) > 1
        and all(map(str.isdigit, named))
        and named == sorted(set(named), key=int)
        and (not names[0] or named == [str(n) for n in range(len(named))])
    ):
        raise UserError.at(f"{where}:{line}", "holds numbers where the column names should be.", "Add a header row.")
    columns = {}
    for index, name in enumerate(names):
        if name:
            columns[index] = name
        elif any(index < len(row) and row[index] for _, row in body):
            # pandas leaves its index unnamed.
            columns[index] = "index" if index == 0 and "index" not in names else f"column {index + 1}"
    name, count = Counter(columns.values()).most_common(1)[0]
    if count > 1:
        raise UserError.at(f"{where}:{line}", f'has two columns named "{printable(name)}".', "Rename one.")
    return columns


def _refuse_second_header(columns: Sequence[list[Cell]], where: str) -> None:
    """Units, or the lower level of pandas' grouped columns: different words above every column of numbers."""
    tops = [column[0] for column in columns if all(type(cell) in (int, float) for cell in column[1:])]
    words = [top for top in tops if isinstance(top, str)]
    bracketed = any(re.fullmatch(r"[(\[].*[)\]]", word) for word in words)
    if len(words) + tops.count(None) == len(tops) and (len(set(words)) > 1 or bracketed):
        raise UserError.at(where, "looks like a second row of column names or units.", "Join it to the first.")


def _refuse_summary(columns: Sequence[list[Cell]], where: str) -> None:
    """A spreadsheet's row of totals would count as one more run in every mean and chart."""
    labels = (column[-1] for column in columns)
    if not (label := next(filter(None, (isinstance(cell, str) and _SUMMARY.fullmatch(cell) for cell in labels)), None)):
        return
    for column in columns:
        *above, last = [float(cell) if isinstance(cell, int | float) else math.nan for cell in column]
        expected = sum(above) / (1 if label[1] else len(above))
        if len(set(above)) > 1 and math.isclose(expected, last, rel_tol=1e-3):
            problem = f'is a row labelled "{label[0]}" that sums up the rows above it.'
            raise UserError.at(where, problem, "Remove it and compute it in the report. If it is data, rename it.")
