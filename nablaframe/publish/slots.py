"""Values cross the Markdown parser as one private-use character each, so no evidence is ever read as markup."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from nablaframe.errors import UserError
from nablaframe.publish.refs import Ref

MAX_SLOTS = 130_000
_FIRST = 0xF0000
_GAP = 0xFFFFE - _FIRST  # plane 15 ends with two noncharacters, which YAML refuses
SLOT_RANGE = "\U000f0000-\U0010ffff"
# A claim's ends have punctuation on both sides, so that emphasis next to them opens and closes as it would alone.
CLAIM_EDGE = "\u2e20"
SLOT = re.compile(f"{CLAIM_EDGE}[{SLOT_RANGE}]{CLAIM_EDGE}|[{SLOT_RANGE}]")
_NO_MARKUP = re.compile(
    r"""(<(script|style|textarea|title|svg|select)\b.*?</\2>|<!--.*?-->|<[a-zA-Z](?:[^<>"']|"[^"]*"|'[^']*')*>)|"""
    + SLOT.pattern,
    re.DOTALL,
)


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def attributes(named: dict[str, str | None]) -> str:
    """HTML attributes, leaving out those that are None."""
    return "".join(f' {name}="{escape(value)}"' for name, value in named.items() if value is not None)


@dataclass(frozen=True)
class Slot:
    """Text that stays text."""

    text: str

    def html(self) -> str:
        return escape(self.text)


@dataclass(frozen=True)
class Markup(Slot):
    """Finished HTML, which is not searched for slots again."""

    markup: str

    def html(self) -> str:
        return self.markup


@dataclass(frozen=True)
class Literal(Slot):
    """A number that the author typed, and marked as such."""

    def html(self) -> str:
        return f'<span class="nf-literal">{escape(self.text)}</span>'


@dataclass(frozen=True)
class Name(Slot):
    """A key or a file's name from the evidence."""

    raw: Any


@dataclass(frozen=True)
class Traced(Slot):
    """Something that the evidence bears out."""

    where: str
    refs: tuple[Ref, ...]
    formula: Any

    def _trace(self) -> dict[str, str | None]:
        return {"data-ev": " ".join(map(str, self.refs)), "data-formula": compact(self.formula)}


@dataclass(frozen=True)
class Shown(Traced):
    raw: Any
    spec: str
    quoted: bool
    name: str

    @property
    def is_derived(self) -> bool:
        return bool(self.formula != ["ev", 0])

    def html(self) -> str:
        named = {
            "value": self.raw if isinstance(self.raw, str) else compact(self.raw),
            **self._trace(),
            "data-format": self.spec or None,
            "class": "nf-quoted" if self.quoted else None,
        }
        if not self.is_derived:
            del named["data-formula"]
        # A parser reads a bare carriage return as a line feed.
        return f"<data{attributes(named)}>{escape(self.text)}</data>".replace("\r", "&#13;")


@dataclass(frozen=True)
class Claim(Traced):
    """The opening of a claim."""

    id: str
    holds: bool

    def html(self) -> str:
        return f'<span class="nf-claim" id="{self.id}" data-claim{attributes(self._trace())}>'


class Slots:
    """The slots of one page."""

    def __init__(self) -> None:
        self._slots: list[Slot] = []

    def add(self, slot: Slot) -> str:
        place = len(self._slots)
        if place >= MAX_SLOTS:
            raise UserError.at("", f"A page may print at most {MAX_SLOTS:,} values.", "Show long tables in a figure.")
        self._slots.append(slot)
        return chr(_FIRST + place + 2 * (place >= _GAP))

    def find(self, match: str) -> Slot:
        place = ord(match.strip(CLAIM_EDGE)) - _FIRST
        place -= 2 * (place >= _GAP)
        return self._slots[place] if place < len(self._slots) else Slot("")

    def adopt(self, text: str) -> str:
        """An author's own private-use characters get slots too, so that they are not taken for ours."""
        return SLOT.sub(lambda match: self.add(Slot(match[0])), text)

    def within(self, text: str) -> list[Slot]:
        return [self.find(match) for match in SLOT.findall(text)]

    def length(self, text: str) -> int:
        """At least how long `text` will be once its slots are filled."""
        return len(text) + sum(len(slot.text) for slot in self.within(text))

    def replace(self, text: str, spell: Callable[[Slot], str]) -> str:
        return SLOT.sub(lambda match: spell(self.find(match[0])), text)

    def plain(self, text: str) -> str:
        return self.replace(text, lambda slot: slot.text)

    def exact(self, text: str) -> str:
        """As `plain`, but a value with no format of its own is not rounded: for keys, paths and addresses."""

        def spell(slot: Slot) -> str:
            unformatted = isinstance(slot, Name) or (isinstance(slot, Shown) and not slot.spec)
            return str(vars(slot)["raw"]) if unformatted else slot.text

        return self.replace(text, spell)

    def fill(self, html: str) -> tuple[str, list[Slot]]:
        """The finished HTML, and the slots that stand in it as markup. Inside a tag they are plain text."""
        used: list[Slot] = []

        def fill_one(match: re.Match[str]) -> str:
            if match[1]:
                return self.replace(match[1], lambda slot: escape(slot.text))
            used.append(self.find(match[0]))
            return used[-1].html()

        return _NO_MARKUP.sub(fill_one, html), used
