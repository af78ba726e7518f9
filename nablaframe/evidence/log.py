"""The decision log as it is read: one file per entry, named by its hash and naming its parents."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import damaged, parse_record
from nablaframe.evidence.folder import Folder, sha256
from nablaframe.evidence.layout import LOG, bar_file, printable, shown

ENTRY_NAME = re.compile(re.escape(LOG) + r"[0-9]{4,9}-[0-9a-f]{16}\.json")

_FIELDS = {
    "kind": str,
    "subject": str,
    "text": str,
    "by": str,
    "who": str,
    "date": str,
    "passed": bool | None,
    "case": str,
    "files": {str: str},
    "sources": {str: str},
    "inputs": {str: str},
    "parents": [str],
    "depth": int,
}


@dataclass(frozen=True)
class LogEntry:
    id: str  # SHA-256 of the entry's file
    kind: str  # "bar", "outcome", "ruling" or "vouch"
    subject: str  # a bar, or for a vouch the result
    text: str
    by: str  # "person" or "script"; empty for a registration, which judges nothing
    who: str
    date: str
    passed: bool | None
    case: str
    files: Mapping[str, str]  # the evidence that it speaks of, as it then was
    sources: Mapping[str, str]  # this and `inputs`: the state that a vouch covers
    inputs: Mapping[str, str]
    parents: tuple[str, ...]
    depth: int  # one more than its deepest parent's

    @property
    def name(self) -> str:
        return f"{LOG}{self.depth:04}-{self.id[:16]}.json"

    @classmethod
    def parse(cls, raw: bytes, where: str) -> "LogEntry":
        stored = parse_record(raw, where, _FIELDS)
        stored["parents"] = tuple(stored["parents"])
        return cls(id=sha256(raw), **{key: stored[key] for key in _FIELDS})


@dataclass(frozen=True)
class Bar:
    """A registered bar, with the latest outcome for each of its cases and every ruling on it."""

    name: str
    file: str
    sha256: str
    registered: LogEntry
    outcomes: tuple[LogEntry, ...]
    rulings: tuple[LogEntry, ...]

    @property
    def passed(self) -> bool | None:
        """What the scripts found: False if any case failed, True if all passed, else None."""
        found = {outcome.passed for outcome in self.outcomes}
        return False if False in found else True if found == {True} else None


def read_log(folder: Folder) -> tuple[tuple[LogEntry, ...], list[Finding]]:
    """The entries in order, and whatever is wrong with them or with the bars that they register."""
    entries = []
    findings: list[Finding] = []
    names = sorted(name for name in folder.paths if name.startswith(LOG))
    for name in names:
        try:
            entry = LogEntry.parse(folder.read(name), shown(name))
            if entry.name != name:
                raise damaged(shown(name), "it was edited, and the decision log only grows")
            entries.append(entry)
        except UserError as error:
            findings += error.findings
    entries.sort(key=lambda entry: (entry.depth, entry.date, entry.id))
    present = {name.removesuffix(".json")[-16:] for name in names}
    for entry in entries:
        for parent in entry.parents:
            if parent[:16] not in present:
                problem = f"follows the log entry {printable(parent[:16])}, which is gone."
                findings.append(Finding(shown(entry.name), problem, "Restore it: the decision log only grows."))
        if entry.kind == "bar":
            findings += _check_bar(folder, entry)
    return tuple(entries), findings


def _check_bar(folder: Folder, entry: LogEntry) -> Iterable[Finding]:
    file = bar_file(entry.subject)
    remedy = "Restore it. To move a bar, register another under a new name, and say why in a ruling."
    if file not in folder.paths:
        yield Finding(shown(file), "is a registered bar, and is missing.", remedy)
    elif folder.hash(file)[1] != entry.files.get(file):
        yield Finding(shown(file), f"was edited after it was registered on {printable(entry.date[:10])}.", remedy)


def bars_in(log: Sequence[LogEntry]) -> dict[str, Bar]:
    about: dict[str, list[LogEntry]] = {}
    for entry in log:
        about.setdefault(entry.subject, []).append(entry)
    bars: dict[str, Bar] = {}
    for entry in log:
        if entry.kind == "bar" and entry.subject not in bars:
            name, file = entry.subject, bar_file(entry.subject)
            latest = {other.case: other for other in about[name] if other.kind == "outcome"}
            rulings = tuple(other for other in about[name] if other.kind == "ruling")
            bars[name] = Bar(name, file, entry.files.get(file, ""), entry, tuple(latest.values()), rulings)
    return bars


def load_log(report: Path) -> tuple[LogEntry, ...]:
    """The log of a report that is being written to, without listing the rest of its evidence."""
    log, findings = read_log(Folder(report, only=(LOG, "bars/")))
    if findings:
        raise UserError(*findings)
    return log


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
