"""CSV and TSV as pandas, spreadsheets and experiment trackers write them: rows of typed cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from nablaframe.errors import UserError
from nablaframe.evidence.layout import MAX_DATA_BYTES, printable

Cell = int | float | bool | str | None
Line = tuple[int, list[str]]

_MISSING = frozenset(("", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "\\N", "-", "–", "—"))
_WORDS: dict[str, Cell] = {"true": True, "false": False}
_WORDS |= {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")}
# A leading zero marks a label, such as 007.
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,399})(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]{1,3})?")
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[ \u00a0\u202f'’][0-9]{3})+(?:[.,][0-9]+)?%?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+(?:[{mark}][0-9]*)?%?")
    for mark, group in (".,", ",.")
}


def parse_table(text: str, where: str, tabs: bool) -> list[dict[str, Cell]]:
    if "\0" in text:
        raise UserError.at(where, "is not UTF-8 text.", "Save it as UTF-8.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DATA_BYTES))
    declared = re.match(r'"?sep=(.)"?[\r\n]', text)  # Excel's own hint
    delimiter = declared[1] if declared else _delimiter(text, "\t,;|" if tabs else ",;\t|")
    lines = list(_lines(text, delimiter, where, strict=True))[bool(declared) :]
    if not lines:
        return []
    start = _header_index(lines)
    header = lines[start]
    # Comments, and the header again where logs were joined end to end.
    body = [line for line in lines[start + 1 :] if line[1] != header[1] and not _is_comment(line[1], len(header[1]))]
    names = _column_names(header, body, where)
    numbers = [number for number, _ in body]
    columns = [
        _typed([row[index] if index < len(row) else "" for _, row in body], numbers, name, where)
        for index, name in names.items()
    ]
    return [dict(zip(names.values(), row, strict=True)) for row in zip(*columns, strict=True)]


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
    line, names = header
    last = max(index for index, name in enumerate(names) if name)
    for number, row in body:
        if len(row) <= last or any(row[len(names) :]):
            problem = f"has {len(row)} cells, and the header on line {line} has {len(names)}."
            remedy = "Give every row a cell for each column, and quote any cell that holds the separator."
            raise UserError.at(f"{where}:{number}", problem, remedy)
    named = [name for name in names if name]
    # Whole numbers name columns too (years, steps, pandas' defaults), but then they count upwards.
    if all(map(_NUMBER.fullmatch, named)) and not (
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


def _value(cell: str, mark: str) -> Cell:
    """A cell's number or truth value, with `mark` as the decimal mark; else the cell as it is."""
    if plain := mark == "." and _NUMBER.fullmatch(cell):
        return float(cell) if plain.lastindex else int(cell)
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    text = re.sub(r"\s%$", "%", cell.replace("−", "-"))
    if _SPACED.fullmatch(text):
        text = re.sub(r"[\s'’]", "", text)
    elif _GROUPED[mark].fullmatch(text):
        text = text.replace("," if mark == "." else ".", "")
    if mark == "," and "." in text:
        return cell
    digits = text.replace(mark, ".").removesuffix("%")
    if not (number := _NUMBER.fullmatch(digits)):
        return cell
    if text.endswith("%"):
        return float(Decimal(digits) / 100)
    return float(digits) if number.lastindex else int(digits)


def _typed(cells: Sequence[str], lines: Sequence[int], name: str, where: str) -> list[Cell]:
    """A column is numbers if at least half of what it holds are. A word among them, such as OOM, stays a word."""
    distinct = {cell for cell in cells if cell not in _MISSING}
    values = {cell: _value(cell, ".") for cell in distinct}
    if any("," in cell for cell in distinct):
        comma = {cell: _value(cell, ",") for cell in distinct}
        only_point = [cell for cell in distinct if isinstance(comma[cell], str) and not isinstance(values[cell], str)]
        only_comma = [cell for cell in distinct if isinstance(values[cell], str) and not isinstance(comma[cell], str)]
        either = [cell for cell in distinct if "," in cell and values[cell] != comma[cell]]
        if only_comma and not only_point:
            values = comma
        elif unclear := only_comma or (not only_point and either):
            index = min(map(cells.index, unclear[:100]))
            problem = f'has "{printable(cells[index])}" in the column "{printable(name)}": is the comma a decimal mark?'
            remedy = "Write numbers with a decimal point and no thousands separator."
            raise UserError.at(f"{where}:{lines[index]}", problem, remedy)
    held = [values[cell] for cell in cells if cell in values]
    words = sum(isinstance(value, str) for value in held)
    labels = any(isinstance(value, str) and value.isdigit() for value in values.values())
    if labels or 2 * words > len(held):
        return [cell or None for cell in cells]
    return [values.get(cell) for cell in cells]
