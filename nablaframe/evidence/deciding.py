"""Adding to the decision log: bars, scripts' outcomes, and people's rulings and vouches."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nablaframe.errors import UserError
from nablaframe.evidence.data import dump_record, parse_data
from nablaframe.evidence.folder import Folder, hash_file, read_small, sha256
from nablaframe.evidence.layout import (
    bar_file,
    existing_report,
    find_report,
    inside,
    is_sealable,
    shown,
    source_name,
    subject_of,
)
from nablaframe.evidence.ledger import Ledger
from nablaframe.evidence.log import LogEntry, bars_in, load_log, now
from nablaframe.evidence.recording import registered, result_name
from nablaframe.evidence.staleness import GONE, Present, freshness
from nablaframe.evidence.writing import write_together, writing


def _append(report: Path, log: Sequence[LogEntry], texts: Mapping[str, bytes] | None = None, **fields: Any) -> LogEntry:
    """The new entry's parents are the entries that have no child: one, or after a merge several."""
    parents = sorted({entry.id for entry in log} - {parent for entry in log for parent in entry.parents})
    blank = {"kind": "", "subject": "", "text": "", "by": "", "who": "", "date": now(), "passed": None, "case": ""}
    depth = 1 + max((entry.depth for entry in log), default=0)
    raw = dump_record(
        blank | {"files": {}, "sources": {}, "inputs": {}} | fields | {"parents": parents, "depth": depth}
    )
    entry = LogEntry.parse(raw, "the new log entry")
    write_together(report, {**(texts or {}), entry.name: raw})
    return entry


def register_bar(report: Path | str, name: str, text: str = "") -> LogEntry | None:
    """Fix evidence/bars/NAME.json by its hash. None if it was registered already."""
    report = existing_report(report)
    file = bar_file(name)
    with writing(report):
        log = load_log(report)
        if name in bars_in(log):
            return None
        if not is_sealable(file) or not (path := inside(report, f"evidence/{file}")).is_file():
            raise UserError.at(shown(file), "does not exist.", "Write the bar there as JSON, then register it.")
        raw = read_small(path, shown(file))
        parse_data(file, raw)
        return _append(report, log, kind="bar", subject=name, text=text, files={file: sha256(raw)})


def add_outcome(
    bar: str,
    passed: bool | None,
    text: str = "",
    *,
    results: Iterable[str | os.PathLike[str]] | str = (),
    case: str = "",
    report: Path | str | None = None,
) -> LogEntry | None:
    """Log what a script found against a registered bar; `passed=None` is "no verdict".

    The latest outcome for each `case` of a bar stands. One that repeats it adds nothing, and gives None.
    """
    root = find_report(report)
    verdict = None if passed is None else bool(passed)
    with writing(root):
        registered(root, [bar])
        files = dict(_result(root, name) for name in ([results] if isinstance(results, str | os.PathLike) else results))
        log = load_log(root)
        for standing in bars_in(log)[bar].outcomes:
            if (standing.case, standing.passed, standing.text, standing.files) == (case, verdict, text, files):
                return None
        return _append(
            root, log, kind="outcome", subject=bar, text=text, by="script", passed=verdict, case=case, files=files
        )


def _result(report: Path, given: str | os.PathLike[str]) -> tuple[str, str]:
    stem = result_name(report, given)
    for name in (stem, f"{stem}.json"):
        if is_sealable(name) and (path := inside(report, f"evidence/{name}")).is_file():
            return name, hash_file(path)[1]
    raise UserError.at(shown(stem), "is named by an outcome, and does not exist.", "Record it first.")


def add_ruling(report: Path, bar: str, text: str, passed: bool | None, who: str) -> LogEntry:
    """A person's decision about a bar. Only the command line calls this."""
    with writing(report):
        registered(report, [bar])
        return _append(
            report, load_log(report), kind="ruling", subject=bar, text=text, by="person", who=who, passed=passed
        )


def vouch_for(report: Path, typed: str, reason: str, who: str) -> list[LogEntry]:
    """Keep a stale result, or those of a folder or script, until their code or inputs change again."""
    with writing(report):
        folder = Folder(report)
        ledger, log = Ledger.read(folder), list(load_log(report))
        records = ledger.select(report, typed)
        present = Present(folder)
        stale = freshness(present, records, ledger.log).stale
        if not stale:
            raise UserError.at(typed, "is not stale, so there is nothing to vouch for.")
        for sidecar in stale:
            record = records[sidecar]
            texts = {path: present.text(path) for path in record.sources if not path.endswith(".ipynb")}
            entry = _append(
                report,
                log,
                {source_name(sha256(text)): text for text in texts.values() if text is not None},
                kind="vouch",
                subject=subject_of(sidecar),
                text=reason,
                by="person",
                who=who,
                files=record.files,
                sources={path: GONE if text is None else sha256(text) for path, text in texts.items()},
                inputs={path: present.input(path) for path in record.inputs},
            )
            log.append(entry)
        return log[-len(stale) :]
