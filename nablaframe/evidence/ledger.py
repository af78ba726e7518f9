"""What an evidence folder says of its own files: their provenance, their tags and the decision log."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.folder import Folder, same_but_for_line_ends
from nablaframe.evidence.layout import (
    KEEP_LINE_ENDS,
    LINE_ENDS,
    SIDECAR,
    SOURCES,
    TAG_FILE,
    TAGS,
    pick,
    portable,
    printable,
    shown,
    source_name,
    subject_of,
)
from nablaframe.evidence.log import LogEntry, bars_in, read_log
from nablaframe.evidence.provenance import Provenance


@dataclass(frozen=True)
class Ledger:
    records: Mapping[str, Provenance]  # by sidecar
    sidecars: Mapping[str, str]  # result -> its sidecar
    tags: Mapping[str, str]
    log: tuple[LogEntry, ...]
    findings: tuple[Finding, ...]  # faults in the bookkeeping itself

    @classmethod
    def read(cls, folder: Folder) -> "Ledger":
        log, findings = read_log(folder)
        records: dict[str, Provenance] = {}
        tags: dict[str, str] = {}
        for name in sorted(name for name in folder.paths if name.endswith((SIDECAR, TAG_FILE))):
            try:
                if name.endswith(SIDECAR):
                    records[name] = Provenance.parse(folder.read(name), name)
                else:
                    tags[name.removesuffix(TAG_FILE)] = _parse_tag(folder.read(name), name)
            except UserError as error:
                findings += error.findings
        sidecars: dict[str, str] = {}
        for sidecar, record in records.items():
            for name in record.files:
                if sidecars.setdefault(name, sidecar) != sidecar:
                    problem = f"is claimed by both {printable(sidecars[name])} and {printable(sidecar)}."
                    findings.append(Finding(shown(name), problem, "Remove the one that no longer holds."))
                tags[name] = record.tag
        return cls(records, sidecars, tags, log, tuple(findings))

    def check(self, folder: Folder) -> list[Finding]:
        """Hold the files against what was recorded of them."""
        findings = list(self.findings)
        registered = {name: bar.sha256 for name, bar in bars_in(self.log).items()}
        for sidecar, record in self.records.items():
            findings += check_files(folder, record)
            for bar, digest in record.bars.items():
                if registered.get(bar) != digest:
                    problem = f'is judged by the bar "{printable(bar)}", whose registration is not in the decision log.'
                    findings.append(Finding(shown(sidecar), problem, "Restore that bar and its log entry."))
        for name in folder.paths:
            if name.startswith(SOURCES) and name != source_name(folder.hash(name)[1]):
                findings.append(Finding(shown(name), "is not the script text that was recorded.", "Restore it."))
        return findings

    def select(self, report: Path, typed: str) -> dict[str, Provenance]:
        """The records that a user means by the name of a result, a folder or a script."""
        chosen = {self.sidecars[name] for name in pick(report, typed, self.sidecars)}
        if not chosen:
            scripts = (Path(typed).as_posix(), portable(report, Path(typed).resolve()))
            chosen = {
                sidecar
                for sidecar, record in self.records.items()
                if (record.script and (record.script in scripts or typed == Path(record.script).stem))
                or typed == Path(subject_of(sidecar)).stem
            }
        if not chosen:
            known = printable(", ".join(map(subject_of, list(self.records)[:8]))) or "none"
            raise UserError.at(
                typed, "names no recorded result, and no script that recorded one.", f"Results: {known}."
            )
        return {sidecar: record for sidecar, record in self.records.items() if sidecar in chosen}

    def source_hashes(self) -> dict[str, str]:
        """The script texts that the release must hold, each with the path that it came from."""
        holders: list[Provenance | LogEntry] = [*self.records.values(), *self.log]
        return {digest: path for holder in holders for path, digest in holder.sources.items() if digest}


def check_files(folder: Folder, record: Provenance) -> Iterable[Finding]:
    remedy = refresh(record, "Restore it, or")
    for name, digest in record.files.items():
        if name not in folder.paths:
            yield Finding(shown(name), "was recorded, and is missing.", remedy)
        elif folder.hash(name)[1] == digest:
            continue
        elif same_but_for_line_ends(folder.paths[name], digest):
            yield Finding(shown(name), f"is not as it was recorded. {LINE_ENDS}", KEEP_LINE_ENDS)
        else:
            yield Finding(shown(name), "was changed by hand after it was recorded.", remedy)


def refresh(record: Provenance, lead: str = "") -> str:
    """How to make a result again, as a sentence."""
    if record.origin == "script":
        action = f"run `{printable(record.command)} && nablaframe seal`."
    elif record.origin == "notebook":
        action = "run the notebook's cell again, then `nablaframe seal`."
    else:
        action = "record it again, then run `nablaframe seal`."
    return f"{lead} {action}" if lead else action[0].upper() + action[1:]


def _parse_tag(raw: bytes, name: str) -> str:
    tag = raw.decode("utf-8-sig", "replace").strip()
    if tag not in TAGS:
        raise UserError.at(shown(name), "does not hold a tag.", f"Write one of these in it: {', '.join(TAGS)}.")
    return tag
