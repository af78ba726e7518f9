"""What the generated review section says: a page's claims, numbers and files, and how to check each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nablaframe.evidence import Release
from nablaframe.publish.embed import Blob
from nablaframe.publish.page import Page, words
from nablaframe.publish.slots import CLAIM_EDGE, SLOT, Claim, Literal, Shown, Slot, Traced
from nablaframe.publish.typed import Typed

# A derived number counts as the least checkable of its inputs.
_KINDS = {
    "registered": "bars, fixed in the decision log",
    "recomputable": "a recorded command makes them again",
    "recorded only": "from a run or a notebook, which no quick command repeats",
    "imported": "from files whose origin is not recorded",
    "quoted": "from other people’s work, and marked q",
    "typed": "written by hand, and not checked",
}
_IF_ANY = ("registered", "recorded only")


@dataclass(frozen=True)
class Check:
    """A command that recomputes some evidence, or else the `files` that none does."""

    files: tuple[str, ...]
    command: str
    took: str


@dataclass(frozen=True)
class FileRow:
    name: str
    sha256: str
    tag: str | None
    origin: str
    uses: str
    embedded: bool


@dataclass(frozen=True)
class Review:
    counts: list[tuple[str, int, str]]
    claims: dict[tuple[Check, ...], list[tuple[str, str]]]  # what checks them -> each claim's id and text
    files: list[FileRow]
    vouches: dict[tuple[str, str], list[str]]  # reason and date -> files


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _kind(release: Release, file: str) -> str:
    record = release.provenance(file)
    if release.files[file].tag == "quoted":
        return "quoted"
    if file in release.bar_files:
        return "registered"
    return "imported" if record is None else "recomputable" if record.recomputable else "recorded only"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 90:
        return "under a second" if seconds < 1 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _checks(release: Release, files: Iterable[str]) -> tuple[Check, ...]:
    checks: dict[str, Check] = {}
    others = []
    for file in sorted(set(files)):
        record = release.provenance(file)
        if record and record.recompute:
            checks[record.recompute] = Check((), record.recompute, _duration(record.seconds))
        else:
            others.append(file)
    return (*checks.values(), *([Check(tuple(others), "", "")] if others else []))


def claim_texts(page: Page) -> dict[str, str]:
    """What each claim says, by its id."""
    texts: dict[str, str] = {}
    for inline in page.inlines():
        if CLAIM_EDGE not in inline.content:
            continue
        text = words(inline)
        opened: list[tuple[Claim, int]] = []
        for match in SLOT.finditer(text):
            slot = page.slots.find(match[0])
            if isinstance(slot, Claim):
                opened.append((slot, match.end()))
            elif match[0].startswith(CLAIM_EDGE) and opened:
                claim, start = opened.pop()
                texts[claim.id] = page.slots.plain(text[start : match.start()])
    return texts


def _origin(release: Release, file: str) -> str:
    record = release.provenance(file)
    if file in release.bar_files:
        return "Registered in the decision log"
    return "Origin not recorded" if record is None else f"Source: {record.script or record.origin}"


def _files(page: Page, used: Sequence[Slot], blobs: Sequence[Blob]) -> list[FileRow]:
    nouns: dict[str, Counter[str]] = defaultdict(Counter)
    for slot in used:
        for file in {ref.file for ref in slot.refs} if isinstance(slot, Traced) else ():
            nouns[file]["claim" if isinstance(slot, Claim) else "value"] += 1
    for file in page.images:
        nouns[file]["image"] += 1
    uses = defaultdict(list, {file: [counted(n, noun) for noun, n in counts.items()] for file, counts in nouns.items()})
    for label in page.labels.values():
        for file in {read.file for read in label.figure.reads} if label.figure else ():
            uses[file].append(f"{label.kind} {label.number}")
    whole, release = {blob.file for blob in blobs if blob.tensor is None}, page.release
    tags = {file: "registered" if file in release.bar_files else release.files[file].tag for file in uses}
    return [
        FileRow(file, entry.sha256, tags[file], _origin(release, file), ", ".join(uses[file]), file in whole)
        for file, entry in ((file, release.files[file]) for file in sorted(uses))
    ]


def review_of(page: Page, used: Sequence[Slot], typed: Sequence[Typed], blobs: Sequence[Blob]) -> Review:
    release, texts = page.release, claim_texts(page)
    counts = Counter(typed=len(typed) + sum(isinstance(slot, Literal) for slot in used))
    claims: dict[tuple[Check, ...], list[tuple[str, str]]] = defaultdict(list)
    for slot in used:
        if isinstance(slot, Shown):
            kinds = {_kind(release, file) for file in {ref.file for ref in slot.refs}}
            counts[max(kinds, key=list(_KINDS).index)] += 1
        elif isinstance(slot, Claim):
            claims[_checks(release, (ref.file for ref in slot.refs))].append((slot.id, texts.get(slot.id, slot.id)))
    files = _files(page, used, blobs)
    vouches: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in files:
        if entry := release.vouch(row.name):
            vouches[entry.text, entry.date[:10]].append(row.name)
    shown = [(kind, counts[kind], meaning) for kind, meaning in _KINDS.items() if counts[kind] or kind not in _IF_ANY]
    return Review(shown, dict(claims), files, dict(vouches))
