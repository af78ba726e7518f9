"""Which sentences, claims and figures a change in the evidence reaches: the same pages, read against both releases."""

import copy
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from markdown_it.token import Token

from nablaframe.evidence import Change, Release, split_pointer
from nablaframe.publish.figures import Figure
from nablaframe.publish.figures.keys import key_of
from nablaframe.publish.page import Page, line_of, words
from nablaframe.publish.refs import Ref
from nablaframe.publish.report import compose
from nablaframe.publish.review import claim_texts
from nablaframe.publish.slots import CLAIM_EDGE, SLOT_RANGE, Claim, Shown, compact

_SENTENCE_END = re.compile(
    rf"(?<=[.!?])(?<!\bal\.)(?<!\.[ge]\.)(?:{CLAIM_EDGE}.{CLAIM_EDGE})?\s+(?=[A-Z{CLAIM_EDGE}{SLOT_RANGE}])"
)


@dataclass(frozen=True)
class Affected:
    """`was` is a sentence under the old evidence. `held` and `holds` are None for a claim that cannot be made."""

    kind: str  # "sentence", "claim", "figure", or "error" for what the change breaks
    where: str
    text: str
    was: str = ""
    held: bool | None = None
    holds: bool | None = None

    @property
    def flipped(self) -> bool:
        return self.held != self.holds

    def __str__(self) -> str:
        if self.kind == "claim":
            state = {True: "holds", False: "fails", None: "has no evidence"}[self.holds]
            return f"{self.where}: claim {'flipped, and now' if self.flipped else 'still'} {state}: {self.text}"
        was = "(rounds as before)" if self.was == self.text else self.was and f"(was: {self.was})"
        return f"{self.where}: {self.text or '(gone)'} {was}".rstrip()


def _passages(page: Page) -> Iterator[tuple[Token, list[str]]]:
    """Each paragraph's sentences. A table's row is one sentence, since a cell alone says little."""
    row: list[Token] | None = None
    for token in (*page.heading, *page.tokens):
        if token.type == "tr_open":
            row = []
        elif token.type == "tr_close" and row:
            yield row[0], [" | ".join(map(words, row))]
            row = None
        elif token.type == "inline" and row is not None:
            row.append(token)
        elif token.type == "inline":
            yield token, _SENTENCE_END.split(words(token))


def _sentences(page: Page) -> list[tuple[str, str, str]]:
    """Each sentence's place and text, and its full values: one that rounds as before has still changed."""
    found = []
    for inline, sentences in _passages(page):
        for sentence in sentences:
            values = [slot for slot in page.slots.within(sentence) if isinstance(slot, Shown)]
            where = values[0].where if values else page.source.where(line_of(inline))
            found.append((where, page.slots.plain(sentence), compact([value.raw for value in values])))
    return found


def _changed_sentences(before: Page, after: Page) -> Iterator[Affected]:
    old, new = _sentences(before), _sentences(after)
    for verb, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if verb != "equal":
            for was, now in zip_longest(old[old_start:old_end], new[start:end], fillvalue=("", "", "")):
                yield Affected("sentence", now[0] or was[0], now[1], was[1])


def _claims(page: Page) -> dict[tuple[str, int], tuple[Claim, str]]:
    """By place, and by turn where a loop makes several claims there."""
    texts, turns, found = claim_texts(page), Counter[str](), {}
    for slot in (slot for inline in page.inlines() for slot in page.slots.within(words(inline))):
        if isinstance(slot, Claim):
            found[slot.where, turns[slot.where]] = slot, texts.get(slot.id, "")
            turns[slot.where] += 1
    return found


def _changed_claims(before: Page, after: Page, changed: set[Ref]) -> Iterator[Affected]:
    above = {ref for change in changed for ref in change.lineage()}
    old, new = _claims(before), _claims(after)
    for key, (claim, text) in (old | new).items():
        held, holds = (side[key][0].holds if key in side else None for side in (old, new))
        if held != holds or any(ref in above or changed.intersection(ref.lineage()) for ref in claim.refs):
            yield Affected("claim", claim.where, text, held=held, holds=holds)


def _drawn(figure: Figure | None) -> str:
    """The cells behind a chart. As text, NaN equals itself."""
    cells = (record.cells.values() for trace in (figure.traces if figure else ()) for record in trace.records)
    return compact([[key_of(cell.value) for cell in row] for row in cells])


def _reads(figure: Figure, changed: dict[str, list[list[str]]]) -> bool:
    return any(
        keys[:1] in ([], [part.tensor])
        if part.tensor
        else all(any(step.matches([key])) for step, key in zip(located.steps, keys, strict=False))
        for located in figure.located.values()
        for part in located.parts
        for keys in changed.get(part.file, ())
    )


def _changed_figures(before: Page, after: Page, changed: dict[str, list[list[str]]]) -> Iterator[Affected]:
    for id_, label in (before.labels | after.labels).items():
        old, new = (page.labels[id_].figure if id_ in page.labels else None for page in (before, after))
        if new and not new.declaration.script and _reads(new, changed) and _drawn(old) == _drawn(new):
            continue  # only fields or rows that it does not show have changed
        for page in (after, before):
            label = page.labels.get(id_, label)
            if label.figure and label.title and _reads(label.figure, changed):
                title = f"{label.kind} {label.number}. {page.text(label.title)}"
                yield Affected("figure", page.source.where(line_of(label.title)), title)
                break
    for image in before.images | after.images:
        if image in changed:
            yield Affected("figure", f"site/{after.name}.md", f"The image {image}")


def affected(old: Release, new: Release, changes: Sequence[Change]) -> list[Affected]:
    """What `changes` do to the new report's pages, even where these no longer build."""
    if not changes or not (new.report / "site" / "index.md").is_file():
        return []
    old = copy.copy(old)
    old.report = new.report
    before, after = compose(old), compose(new)
    refs = {Ref(change.file, change.pointer) for change in changes}
    paths: dict[str, list[list[str]]] = {}
    for ref in refs:
        paths.setdefault(ref.file, []).append(split_pointer(ref.pointer))
    found: list[Affected] = []
    earlier = {page.name: page for page in before.pages}
    for page in after.pages:
        if was := earlier.get(page.name):
            found += [
                *_changed_claims(was, page, refs),
                *_changed_sentences(was, page),
                *_changed_figures(was, page, paths),
            ]
    told = {finding.where for finding in before.findings} | {item.where for item in found if item.holds is False}
    return found + [
        Affected("error", fault.where, fault.problem) for fault in after.findings if fault.where not in told
    ]
