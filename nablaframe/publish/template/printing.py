"""Turns what an expression gives into Markdown: the author's own words as they are, and evidence as slots."""

import re
from dataclasses import replace
from functools import reduce
from typing import Any

from jinja2 import Environment, StrictUndefined, Undefined, pass_environment

from nablaframe.evidence import Release
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.formats import FormatError, format_value
from nablaframe.publish.slots import CLAIM_EDGE, Claim, Literal, Markup, Name, Shown, Slot, Slots
from nablaframe.publish.template.limits import check_growth, check_length
from nablaframe.publish.template.lookup import Folder
from nablaframe.publish.template.rows import as_list, items, member, path_to
from nablaframe.publish.template.source import MARK
from nablaframe.publish.template.values import Flat, Joined, Value, known, lift, plain, refuse

_SPACE = rf"(?:\s|{MARK})"
_BULLET = r"(?:[-*+>]|\d+[.)]|#+)[ \t]+"
# A span cannot cross blocks, so a claim over several paragraphs or list items is made once in each.
_BETWEEN_BLOCKS = re.compile(
    rf"(\A{_SPACE}*(?:{_BULLET})*|{_SPACE}+\Z"
    rf"|(?:{MARK})?\n(?:[ \t]*{MARK}\n{_SPACE}*(?:{_BULLET})*|[ \t]*(?:{_BULLET})+))"
)


class Printer:
    def __init__(self, release: Release, slots: Slots) -> None:
        self.release, self.slots = release, slots
        self.where = ""
        self._claims = 0
        self._claim_end = CLAIM_EDGE + slots.add(Markup("", "</span>")) + CLAIM_EDGE

    def show(self, thing: Any) -> str:
        if isinstance(thing, Undefined) and not isinstance(thing, StrictUndefined):
            return ""  # `x if test` with no else
        if isinstance(thing, str | int | float):
            return str(thing)
        if isinstance(thing, Folder | dict) or (callable(thing) and not isinstance(thing, Undefined)):
            refuse("This is not a single value.", "Name a file and a key in it, as in ev.results.accuracy.")
        value = lift(thing)
        if value.words:
            return self._phrase(value)
        if value.is_listed and value.raw:
            *others, last = (self.show(part) for part in value)
            return f"{', '.join(others)} and {last}" if others else last
        return self._single(value)

    def _phrase(self, value: Value) -> str:
        parts = [replace(part, name=value.name and f"{value.name}.{i + 1}") for i, part in enumerate(value)]
        shown = [self._single(part) for part in parts]
        is_range = len(parts) == 2 and parts[0].term[0] == "min"
        if is_range and self.slots.plain(shown[0]) == self.slots.plain(shown[1]):
            shown[1], value = "", replace(value, words=("", "", ""))
        words = [word and self.slots.add(Slot(word)) for word in value.words]
        return "".join(word + part for word, part in zip(words, [*shown, ""], strict=True))

    def _single(self, value: Value) -> str:
        try:
            text = format_value(value.raw, value.spec)
        except FormatError as error:
            remedy = suggest("", value.raw) if isinstance(value.raw, dict) else "Prose can print only real values."
            refuse(f"{value.label} {error}.", remedy)
        flat = Flat.of(value.term)
        if not flat.refs:
            return self.slots.add(Name(text, value.raw)) if flat.from_evidence else text
        quoted = any(self.release.files[ref.file].tag == "quoted" for ref in flat.refs)
        return self.slots.add(
            Shown(text, self.where, flat.refs, flat.formula, value.raw, value.spec, quoted, value.name)
        )

    def join(self, things: Any, separator: Any = "", attribute: Any = None) -> str:
        rows = things if isinstance(things, list) and attribute is None else as_list(things)
        path = path_to(rows, attribute) if isinstance(rows, Value) else []
        between, parts = self.show(separator), [self.show(reduce(member, path, row)) for row in rows]
        check_growth(between, "join", [parts], {})
        joined = Joined(between.join(parts))
        check_length(self.slots.length(joined))
        joined.exact = self.slots.exact(joined)
        return joined

    def literal(self, thing: Any) -> str:
        return self.slots.add(Literal(self.slots.plain(self.show(thing))))

    def claim(self, condition: Value, body: str) -> str:
        flat = Flat.of(condition.term)
        pieces = _BETWEEN_BLOCKS.split(body)
        for place in range(0, len(pieces), 2):
            if pieces[place]:
                self._claims += 1
                opening = Claim("", self.where, flat.refs, flat.formula, f"claim-{self._claims}", bool(condition))
                pieces[place] = f"{CLAIM_EDGE}{self.slots.add(opening)}{CLAIM_EDGE}{pieces[place]}{self._claim_end}"
        return "".join(pieces)

    @pass_environment
    def table(self, environment: Environment, rows: Any, columns: Any = None) -> str:
        """A pipe table. `columns` lists fields, or maps headers to them; a field may be followed by filters."""
        keys = [key for key, _ in items(rows)] if isinstance(plain(rows), dict | Folder) else []
        table = as_list(rows)
        if not table.raw:
            refuse("The table has no rows.")
        if keys and not any(isinstance(row, dict | Folder | list) for row in table.raw):
            table = lift([{"value": row} for row in table])
        if columns is None:
            fields = dict.fromkeys(field for row in table.raw for field in (row if isinstance(row, dict) else ()))
            if not fields:
                refuse("The rows have no named fields.", "Give the table its columns.")
            chosen = [(known(field), field, "") for field in fields]
        elif isinstance(columns, dict):
            chosen = [(header, *plain(source).partition("|")[::2]) for header, source in columns.items()]
        else:
            split = [source.partition("|") for source in plain(columns)]
            chosen = [(known(field.strip()), field, filters) for field, _, filters in split]
        built = [["", "---", *map(self.show, keys)]] if keys else []
        for header, field, filters in chosen:
            built.append([self.show(header), *self._column(environment, table, field, filters)])
        return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in zip(*built, strict=True))

    def _column(self, environment: Environment, table: Value, field: str, filters: str) -> list[str]:
        """The alignment row's cell, then one cell a row. A gap in the data is a dash."""
        path = path_to(table, field.strip() if filters else field)
        cells = [reduce(member, path, row) for row in table]
        if all(isinstance(cell, Undefined) for cell in cells):
            plain(cells[0])
        raws = [None if isinstance(cell, Undefined) else plain(cell) for cell in cells]
        style = environment.compile_expression(f"cell | {filters}" if filters else "cell", undefined_to_none=False)
        is_gap = [raw is None or raw != raw for raw in raws]
        shown = ["–" if gap else self.show(style(cell=cell)) for cell, gap in zip(cells, is_gap, strict=True)]
        return ["--:" if all(type(raw) in (int, float, type(None)) for raw in raws) else "---", *shown]
