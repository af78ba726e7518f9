"""What the cells of a CSV file hold: numbers, truth values, nothing, or text."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from nablaframe.errors import UserError
from nablaframe.evidence.layout import printable

Cell = int | float | bool | str | None

_MISSING = frozenset(("", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "\\N", "-", "–", "—"))
_WORDS: dict[str, Cell] = {"true": True, "false": False}
_WORDS |= {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")}
# A leading zero marks a label, such as 007.
NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,299})(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]{1,3})?")
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[ \u00a0\u202f'’][0-9]{3})+(?:[.,][0-9]+)?%?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+(?:[{mark}][0-9]*)?%?")
    for mark, group in (".,", ",.")
}


def _value(cell: str, mark: str) -> Cell:
    """A cell's number or truth value, with `mark` as the decimal mark; else the cell as it is."""
    if plain := mark == "." and NUMBER.fullmatch(cell):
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
    if not (number := NUMBER.fullmatch(digits)):
        return cell
    if text.endswith("%"):
        return float(Decimal(digits) / 100)
    return float(digits) if number.lastindex else int(digits)


class _Column:
    """A column read with a decimal point and, if the table has commas in it, with a decimal comma."""

    def __init__(self, cells: Sequence[str], commas: bool) -> None:
        self.cells = cells
        self.point = {cell: _value(cell, ".") for cell in dict.fromkeys(cells) if cell not in _MISSING}
        self.comma = {cell: _value(cell, ",") for cell in self.point} if commas else self.point
        differing = [c for c in self.point if commas and ("," in c or "." in c) and self.point[c] != self.comma[c]]
        self.only_point = [cell for cell in differing if isinstance(self.comma[cell], str)]
        self.only_comma = [cell for cell in differing if isinstance(self.point[cell], str)]
        self.either = [
            c for c in differing if not isinstance(self.point[c], str) and not isinstance(self.comma[c], str)
        ]

    def typed(self, values: Mapping[str, Cell]) -> list[Cell]:
        """Numbers if at least half of what it holds are. A word among them, such as OOM, stays a word."""
        held = [values[cell] for cell in self.cells if cell in values]
        labels = any(isinstance(value, str) and value.isdigit() for value in values.values())
        if labels or 2 * sum(isinstance(value, str) for value in held) > len(held):
            return [cell or None for cell in self.cells]
        return [values.get(cell) for cell in self.cells]


def type_columns(
    cells: Mapping[str, Sequence[str]], lines: Sequence[int], delimiter: str, where: str
) -> dict[str, list[Cell]]:
    """A column that could be read with either decimal mark (1,200) follows the columns that leave no doubt."""
    commas = any("," in cell and cell[-1] in "0123456789%" for column in cells.values() for cell in column)
    columns = {name: _Column(column, commas) for name, column in cells.items()}
    points = any(column.only_point for column in columns.values())
    # Between commas, "64,64" is as often a list as a number, so it settles nothing.
    decimal_commas = delimiter != "," and any(column.only_comma for column in columns.values())
    typed = {}
    for name, column in columns.items():
        if column.only_comma:
            unclear = column.only_comma if column.only_point or not (points or decimal_commas) else []
        elif column.only_point or points != decimal_commas:
            unclear = []
        else:
            unclear = [cell for cell in column.either if points or "," in cell]
        if unclear:
            problem = (
                f'has "{printable(unclear[0])}" in the column "{printable(name)}", and its decimal mark is unclear.'
            )
            remedy = "Write numbers with a decimal point and no thousands separator, and lists in brackets."
            raise UserError.at(f"{where}:{lines[column.cells.index(unclear[0])]}", problem, remedy)
        typed[name] = column.typed(column.comma if decimal_commas and not column.only_point else column.point)
    return typed
