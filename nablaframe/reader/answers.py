"""A reader's answers, read strictly: a slip of form is a message, never a lower score."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.reader.key import NOWHERE, Key, read_json

FIELDS = ("trained", "task", "variables", "notes")


@dataclass(frozen=True)
class Answer:
    """None is no answer."""

    trained: bool | None = None
    task: str | None = None
    variables: Mapping[str, int | str | None] = field(default_factory=dict)


def read_answers(path: Path, key: Key) -> dict[str, Answer]:
    found = read_json(path)
    if not isinstance(found, dict) or "pack" not in found or not isinstance(found.get("models"), dict):
        raise UserError.at(path, 'it should hold "pack" and "models".', "Fill in the pack's answers.json.")
    if found["pack"] != key.id:
        problem = f"it answers pack {_shown(found['pack'])}, and the key's hash is {key.id}."
        raise UserError.at(path, problem, "That is another pack's key, or its bars or truths have changed since.")
    findings = [
        Finding(f"{path}: {_shown(name)}", *mistake)
        for name, answer in found["models"].items()
        for mistake in _mistakes(name, answer, key)
    ]
    if findings:
        raise UserError(*findings)
    return {
        name: Answer(answer.get("trained"), answer.get("task"), answer.get("variables") or {})
        for name, answer in found["models"].items()
    }


def _mistakes(name: str, answer: Any, key: Key) -> Iterator[tuple[str, str]]:
    """Each with its remedy. None of them tells the reader anything that the pack doesn't."""
    if name not in key.models:
        yield "the pack has no such model.", f"It has {min(key.models)} to {max(key.models)}."
        return
    if not isinstance(answer, dict) or not isinstance(answer.get("variables") or {}, dict):
        yield "it is not an answer.", 'Write {"trained": true, "task": "NAME", "variables": {"NAME": BLOCK}}.'
        return
    for unknown in (each for each in answer if each not in FIELDS):
        yield f"an answer has no field {_shown(unknown)}.", f"It has: {', '.join(FIELDS)}."
    if not isinstance(answer.get("trained"), bool | None):
        yield f"trained is {_shown(answer['trained'])}.", "Write true or false, without quotes."
    if answer.get("task") not in [None, *key.tasks]:
        yield f"there is no task {_shown(answer['task'])}.", f"Give one of {', '.join(key.tasks)}, or null."
    planted, layers = sorted({each for names in key.tasks.values() for each in names}), key.models[name].sizes["layers"]
    for variable, place in (answer.get("variables") or {}).items():
        if variable not in planted:
            yield f"no task has a variable {_shown(variable)}.", f"They have: {', '.join(planted)}."
        elif isinstance(place, bool) or place not in [None, NOWHERE, *range(int(layers))]:
            yield (
                f"{variable} is at {_shown(place)}.",
                f'Write a block from 0 to {layers - 1} as a number, or "{NOWHERE}".',
            )


def _shown(value: object) -> str:
    return json.dumps(value)[:80]
