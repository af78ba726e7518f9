"""The files that a person writes: structural predictions, predicted directions, and challenge contexts."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import decode, parse_json
from nablaframe.evidence.layout import FORMAT
from nablaframe.lab.prompts import DISCOVERY, HELD_OUT, SUFFIX, Pair

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Written:
    """A person's file. These bytes are both what is checked and what is saved with the results."""

    where: str
    raw: bytes

    @classmethod
    def read(cls, path: Path) -> "Written":
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise UserError.at(path, f"is over the limit of {MAX_BYTES >> 20} MiB.", "Is it the right file?")
        return cls(str(path), raw)

    @property
    def text(self) -> str:
        return decode(self.raw, self.where)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def structural_predictions(file: Written) -> str:
    if not _is_text(file.text):
        remedy = "Write whether you expect the last token's activations to differ between prompts, in blocks 0 and 2."
        raise UserError.at(file.where, "is empty.", remedy)
    return file.text.strip()


def template(selected: list[int], structural: str) -> bytes:
    """It predicts no direction, so that it cannot be handed in as it is."""
    fields = {
        "format": FORMAT,
        "selected_indices": selected,
        "directions": [None] * len(selected),
        "reasoning": "",
        "structural_predictions": structural,
    }
    return (json.dumps(fields, indent=2, ensure_ascii=False) + "\n").encode()


def _are_directions(value: Any, count: int) -> bool:
    return (
        isinstance(value, list)
        and len(value) == count
        and all(item in (-1, 0, 1) and not isinstance(item, bool) for item in value)
    )


def directions(file: Written, selected: list[int]) -> list[int]:
    fields = parse_json(file.text, file.where)
    if not isinstance(fields, dict):
        raise UserError.at(file.where, "is not a JSON object.", "Fill in a copy of predictions-template.json.")
    rules = {
        "format": (fields.get("format", FORMAT) == FORMAT, f"must be {FORMAT}, the one that this Nablaframe reads."),
        "selected_indices": (
            fields.get("selected_indices") == selected,
            f"must be {selected}, in that order: discovery froze the selection.",
        ),
        "directions": (
            _are_directions(fields.get("directions"), len(selected)),
            f"must be {len(selected)} numbers, one for each unit: 1 if you expect more in the first context (the code) "
            "than in the second, -1 for less, and 0 for no difference.",
        ),
        "reasoning": (_is_text(fields.get("reasoning")), "must be text that says why you expect those directions."),
        "structural_predictions": (
            _is_text(fields.get("structural_predictions")),
            "must be text that says what you expect of blocks 0 and 2.",
        ),
    }
    if findings := [Finding(f"{file.where}: {key}", rule) for key, (holds, rule) in rules.items() if not holds]:
        raise UserError(*findings)
    return [int(direction) for direction in fields["directions"]]


def _fault(context: str) -> str:
    if not context.strip():
        return "is blank."
    if any("\ud800" <= character <= "\udfff" for character in context):
        return "holds half of a \\u surrogate pair. Type the character itself."
    if context.endswith(SUFFIX):
        return f"already ends in {SUFFIX!r}. Leave that out, since the lab adds it."
    if any(context.strip() in pair.contexts for pair in (*DISCOVERY, *HELD_OUT)):
        return "is one of the lab's own. A challenge needs new ones."
    return ""


def challenge_pair(file: Written) -> Pair:
    contexts = parse_json(file.text, file.where)
    if not (isinstance(contexts, list) and len(contexts) == 2 and all(isinstance(item, str) for item in contexts)):
        raise UserError.at(file.where, "must be a JSON array of exactly two strings.", 'Write ["first", "second"].')
    faults = {f"context {i}": _fault(context) for i, context in enumerate(contexts, start=1)}
    if contexts[0] == contexts[1]:
        faults["context 2"] = faults["context 2"] or "repeats the first, so there is no contrast."
    if findings := [Finding(f"{file.where}: {which}", fault) for which, fault in faults.items() if fault]:
        raise UserError(*findings)
    return Pair("challenge", (contexts[0], contexts[1]))
