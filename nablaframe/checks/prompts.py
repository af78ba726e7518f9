"""A user's own variable, from a file of labelled prompts. It is edited and read at each prompt's last token."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nablaframe.checks.text import Encoder
from nablaframe.checks.variables import LABEL, Variable
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import parse_data
from nablaframe.evidence.data import check_size
from nablaframe.meters.naming import OCCURRENCES
from nablaframe.meters.samples import Sample, padded
from nablaframe.meters.swaps import Swaps
from nablaframe.randomness import stream
from nablaframe.zoo.task import PARTS

FIELDS = "prompt", "label", "answer", "new_label", "new_answer"
MOST_BYTES, MOST_TOKENS, MOST_IN_PART, MOST_FINDINGS = 2**25, 256, 2048, 10
FEWEST = OCCURRENCES * len(PARTS)


@dataclass(frozen=True)
class Prompt:
    tokens: tuple[int, ...]
    label: str
    answer: int | None
    new_label: str | None
    new_answer: int | None


def read_prompts(path: Path, encoder: Encoder, context: int, instances: int) -> tuple[Variable, bool]:
    """The variable, and whether its swaps have answers. Each label's prompts are dealt evenly to the three parts."""
    prompts = _prompts(path, encoder, min(context, MOST_TOKENS))
    counts = Counter(prompt.label for prompt in prompts)
    labels = sorted(counts.keys() | {prompt.new_label for prompt in prompts if prompt.new_label is not None})
    if len(labels) < 2:
        raise UserError.at(path, "it has one label, so there is nothing to swap.", "Give prompts for two or more.")
    if rare := [f"{label!r} has {counts[label]}" for label in labels if counts[label] < FEWEST]:
        problem = f"each label needs {FEWEST} different prompts, and {', '.join(rare[:5])}."
        raise UserError.at(path, problem, "Add prompts, or drop or merge the rare labels.")

    # By turn within each label, so that a part that is cut short still has every label.
    turns, dealt = Counter[str](), {part: list[tuple[int, Prompt]]() for part in PARTS}
    for prompt in (prompts[index] for index in stream("prompts").permutation(len(prompts))):
        dealt[PARTS[turns[prompt.label] % len(PARTS)]].append((turns[prompt.label], prompt))
        turns[prompt.label] += 1
    most = max(MOST_IN_PART, OCCURRENCES * len(labels))
    parts = {part: [prompt for _, prompt in sorted(dealt[part], key=lambda pair: pair[0])][:most] for part in PARTS}
    index, samples = {label: number for number, label in enumerate(labels)}, {}
    for part, own in parts.items():
        tokens, lengths = padded([prompt.tokens for prompt in own], str(path))
        samples[part] = Sample(tokens, lengths[:, None] - 1, {LABEL: np.array([[index[each.label]] for each in own])})

    scored, answered = parts["score"][:instances], prompts[0].answer is not None
    old = np.array([index[prompt.label] for prompt in scored])
    if scored[0].new_label is not None:
        new = np.array([index[str(prompt.new_label)] for prompt in scored])
    else:
        new = (old + stream("swaps").randint(1, len(labels), len(old))) % len(labels)
    answers = np.array([old, new])
    if answered and scored[0].new_answer is not None:
        answers = np.array([(prompt.answer, prompt.new_answer) for prompt in scored]).T
    elif answered:
        answers = np.take(_label_answers(path, prompts, labels), answers)
    tokens, lengths = padded([prompt.tokens for prompt in scored], str(path))
    swaps = Swaps(tokens, lengths - 1, old, new, lengths - 1, answers[0], answers[1])
    return Variable("the label", samples, swaps.in_order()), answered


def _label_answers(path: Path, prompts: list[Prompt], labels: list[str]) -> list[int]:
    pairs = {(prompt.label, prompt.answer) for prompt in prompts}
    if not len(pairs) == len(labels) == len({answer for _, answer in pairs}):
        problem = "its labels and the first tokens of its answers don't pair off, so a swap's answer is unknown."
        raise UserError.at(path, problem, "Give each row a new_label and a new_answer.")
    return [int(answer or 0) for _, answer in sorted(pairs)]


def _prompts(path: Path, encoder: Encoder, most_tokens: int) -> list[Prompt]:
    """In a fixed order, and a prompt that recurs only once: it would be scored on what was fitted on it."""
    check_size(str(path), path.stat().st_size, MOST_BYTES)
    try:
        rows = parse_data(path.name, path.read_bytes())
    except UserError as error:
        raise UserError.at("", str(error).replace(f"evidence/{path.name}", str(path))) from error
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise UserError.at(path, "it should hold rows, each with a prompt and a label.")
    rows = [{key.strip().lower(): value for key, value in row.items()} for row in rows]
    present = {field for row in rows for field in FIELDS if field in row} | {"prompt", "label"}
    present |= {"answer", "new_label"} if "new_answer" in present else set()
    found, findings = dict[tuple[int, ...], Prompt](), list[Finding]()
    for number, row in enumerate(rows, start=1):
        try:
            prompt = _prompt({field: _cell(row, field) for field in FIELDS if field in present}, encoder, most_tokens)
            if found.setdefault(prompt.tokens, prompt).label != prompt.label:
                raise UserError.at("", "an earlier row gives the same prompt another label.")
        except UserError as error:
            findings.append(Finding(f"{path}: row {number}", str(error)))
        if len(findings) == MOST_FINDINGS:
            break
    if findings:
        raise UserError(*findings)
    return [found[tokens] for tokens in sorted(found)]


def _cell(row: dict[str, Any], field: str) -> str:
    """A label may be anything. What the model reads must be as it was typed, and a table loses `1.50` or `True`."""
    value = row.get(field)
    if value is None or not str(value).strip():
        raise UserError.at("", f"it has no {field}.", f"Its fields are: {', '.join(row)}.")
    if not field.endswith("label") and type(value) not in (str, int):
        raise UserError.at("", f"its {field}, {value!r}, is not text.", "Write the file as JSON Lines, with it quoted.")
    return str(value).strip()


def _prompt(cells: dict[str, str], encoder: Encoder, most_tokens: int) -> Prompt:
    ids = encoder.encode(cells["prompt"])
    tokens = (*ids,) if encoder.start is None else (encoder.start, *ids)
    if len(tokens) > most_tokens:
        raise UserError.at("", f"its prompt has {len(tokens)} tokens, and the limit is {most_tokens}.")

    def first_token(field: str) -> int | None:
        if field not in cells:
            return None
        whole = encoder.encode(f"{cells['prompt']} {cells[field]}")
        if whole[: len(ids)] != ids or len(whole) == len(ids):
            raise UserError.at("", f"the tokenizer joins its {field} to the end of its prompt.", "Reword either.")
        return whole[len(ids)]

    prompt = Prompt(tokens, cells["label"], first_token("answer"), cells.get("new_label"), first_token("new_answer"))
    if prompt.label == prompt.new_label or (prompt.answer is not None and prompt.answer == prompt.new_answer):
        raise UserError.at("", "its new label, or its new answer's first token, is the same as the old.")
    return prompt
