"""Whether a result still follows from the code and inputs in the report folder."""

import ast
import shlex
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.folder import Folder, hash_file, read_small, same_but_for_line_ends, sha256
from nablaframe.evidence.layout import (
    OUTSIDE,
    inside,
    is_bookkeeping,
    portable,
    printable,
    shown,
    source_name,
    subject_of,
)
from nablaframe.evidence.ledger import Ledger, check_files, refresh
from nablaframe.evidence.log import LogEntry
from nablaframe.evidence.provenance import Provenance, without_keys

GONE = ""  # in place of a hash, for a file that is not there
EDITED_WHILE_RUNNING = "<edited while running>"  # among the inputs, when the text that ran could not be had


def same_code(old: bytes, new: bytes) -> bool:
    """Equal but for comments, docstrings and layout. Syntax trees differ between Pythons, so none is ever stored."""
    if old == new:
        return True
    try:
        return _code(old) == _code(new)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return old.splitlines() == new.splitlines()


def _code(text: bytes) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    if b"__doc__" not in text:
        for node in ast.walk(tree):
            scope = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
            if scope and ast.get_docstring(node, clean=False) is not None:  # type: ignore[arg-type]
                del node.body[0]  # type: ignore[attr-defined]
    return ast.dump(tree)


def hash_listing(hashes: Mapping[str, str]) -> str:
    """A folder's hash: that of the lines that `sha256sum` prints for its files, sorted by name."""
    return sha256("".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode())


class Present:
    """The code and inputs in a report folder today. Each is read once, however many results depend on it."""

    def __init__(self, folder: Folder, recorded: Mapping[str, str] | None = None) -> None:
        """Files in `recorded` count as having those hashes, whatever they hold now."""
        self._folder, self._recorded = folder, recorded or {}
        self._texts: dict[str, bytes | None] = {}
        self._inputs: dict[str, str] = {}
        self._same: dict[tuple[str, str], bool] = {}

    def text(self, path: str) -> bytes | None:
        if path not in self._texts:
            file = None if path.startswith(OUTSIDE) else inside(self._folder.report, path)
            self._texts[path] = without_keys(read_small(file, printable(path))) if file and file.is_file() else None
        return self._texts[path]

    def input(self, path: str) -> str:
        if path not in self._inputs:
            self._inputs[path] = self._hash_input(path)
        return self._inputs[path]

    def _hash(self, folder: Folder, name: str) -> str:
        return (folder is self._folder and self._recorded.get(name)) or folder.hash(name)[1]

    def _hash_input(self, path: str) -> str:
        folder, name = self._folder, path.removeprefix("evidence/")
        if path.startswith((OUTSIDE, EDITED_WHILE_RUNNING)):
            return GONE
        if name == path:
            file = inside(folder.report, path)
            if not path.endswith("/"):
                return hash_file(file)[1] if file.is_file() else GONE
            folder, name = Folder(folder.report, file.relative_to(folder.report).as_posix()), ""
        elif not path.endswith("/"):
            return self._hash(folder, name) if name in folder.paths else GONE
        members = (member for member in folder.under(name) if not is_bookkeeping(member))
        hashes = {member.removeprefix(name): self._hash(folder, member) for member in members}
        return hash_listing(hashes) if hashes else GONE

    def _same_source(self, path: str, digest: str) -> bool:
        if (path, digest) not in self._same:
            text, stored = self.text(path), source_name(digest)
            self._same[path, digest] = (
                digest == GONE
                if text is None
                else sha256(text) == digest
                or (stored in self._folder.paths and same_code(self._folder.read(stored), text))
            )
        return self._same[path, digest]

    def _same_input(self, path: str, digest: str) -> bool:
        now = self.input(path)
        if now == digest:
            return True
        if path.startswith(("evidence/", EDITED_WHILE_RUNNING)):
            return False
        # A reviewer is seldom sent the raw data, and git converts the line ends of files outside evidence/.
        return now == GONE or (
            not path.endswith("/") and same_but_for_line_ends(inside(self._folder.report, path), digest)
        )

    def changes(self, record: Provenance, since: Provenance | LogEntry) -> list[str]:
        """What differs from the state in which a result was recorded, or vouched for."""
        found = []
        if record.origin != "script" or self.text(record.script or OUTSIDE) is not None:
            for path, digest in since.sources.items():
                if path.endswith(".ipynb") or path.startswith(OUTSIDE) or self._same_source(path, digest):
                    continue
                found.append(f"{printable(path)} {'is gone' if self.text(path) is None else 'has changed'}")
        for path, digest in since.inputs.items():
            if self._same_input(path, digest):
                continue
            if path == EDITED_WHILE_RUNNING:
                found.append("its code was edited while it ran")
            else:
                found.append(f"its input {printable(path)} {'is gone' if self.input(path) == GONE else 'has changed'}")
        return found

    def absent(self, record: Provenance) -> list[str]:
        """Code and inputs that are not in the report folder, so that nothing can be said of them."""
        code = [path for path in record.sources if path == record.script or path.startswith(OUTSIDE)]
        data = [path for path in record.inputs if not path.startswith(("evidence/", EDITED_WHILE_RUNNING))]
        return [
            *(path for path in code if not path.endswith(".ipynb") and self.text(path) is None),
            *(path for path in data if self.input(path) == GONE),
        ]


@dataclass(frozen=True)
class Freshness:
    stale: dict[str, Finding] = field(default_factory=dict)  # by sidecar
    vouched: dict[str, LogEntry] = field(default_factory=dict)  # by sidecar
    absent: dict[str, int] = field(default_factory=dict)  # path -> how many results depend on it


def freshness(present: Present, records: Mapping[str, Provenance], log: tuple[LogEntry, ...]) -> Freshness:
    result = Freshness()
    vouches: dict[str, list[LogEntry]] = {}
    for entry in reversed(log):
        if entry.kind == "vouch":
            vouches.setdefault(entry.subject, []).append(entry)
    changed: dict[str, list[str]] = {}
    for sidecar, record in records.items():
        try:
            for path in present.absent(record):
                result.absent[path] = result.absent.get(path, 0) + 1
            if not (changes := present.changes(record, record)):
                continue
            for vouch in vouches.get(subject_of(sidecar), ()):
                if vouch.files == record.files and not present.changes(record, vouch):
                    result.vouched[sidecar] = vouch
                    break
            else:
                changed[sidecar] = changes
        except UserError as error:
            result.stale[sidecar] = Finding(shown(subject_of(sidecar)), f"cannot be checked: {error}")
    current = {record.command for sidecar, record in records.items() if sidecar not in changed and record.command}
    for sidecar, changes in changed.items():
        record, subject = records[sidecar], subject_of(sidecar)
        command = f"nablaframe log vouch {shlex.quote(printable(subject))} REASON"
        remedy = f"{refresh(record)} If that is too dear, vouch for it: `{command}`."
        if record.command in current:  # the script's other results are fresh, so it may have been run already
            remedy += " If the script no longer records it, delete it."
        result.stale[sidecar] = Finding(shown(subject), f"is stale: {'; '.join(changes)}.", remedy)
    return result


@dataclass(frozen=True)
class ScriptStatus:
    results: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def up_to_date(self) -> bool:
        return bool(self.results) and not self.findings


def script_status(report: Path, script: Path) -> ScriptStatus:
    """The results that a script recorded, and which of them are missing, edited or stale. Needs no seal."""
    report = report.resolve()
    folder = Folder(report)
    ledger = Ledger.read(folder)
    path = portable(report, (report / script).resolve())
    records = {sidecar: record for sidecar, record in ledger.records.items() if record.script == path}
    findings = [finding for record in records.values() for finding in check_files(folder, record)]
    findings += freshness(Present(folder), records, ledger.log).stale.values()
    return ScriptStatus(tuple(name for record in records.values() for name in record.files), tuple(findings))
