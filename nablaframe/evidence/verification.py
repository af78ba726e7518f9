"""Hold an evidence folder against its manifest, and name every changed, missing, extra or stale file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.folder import Folder, same_but_for_line_ends, sha256
from nablaframe.evidence.layout import (
    KEEP_LINE_ENDS,
    LINE_ENDS,
    LOG,
    MANIFEST,
    SUMS,
    existing_report,
    printable,
    shown,
    source_name,
)
from nablaframe.evidence.ledger import Ledger
from nablaframe.evidence.log import bars_in
from nablaframe.evidence.manifest import NO_ORIGIN, Manifest, check_id
from nablaframe.evidence.release import Release
from nablaframe.evidence.staleness import Freshness, Present, freshness

_SEAL = "If that is meant, run `nablaframe seal`."


@dataclass(frozen=True)
class Verification:
    id: str | None
    files: int = 0
    size: int = 0  # bytes
    findings: tuple[Finding, ...] = ()  # everything wrong but staleness
    stale: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()  # what was vouched for, and what could not be checked
    release: Release | None = None  # None if there are findings

    @property
    def ok(self) -> bool:
        return not self.findings and not self.stale


def verify(report: Path | str, expect: str | None = None) -> Verification:
    """Runs no code from the report, writes nothing, and reads nothing outside it."""
    try:
        folder = Folder(existing_report(report))
        manifest, findings = read_index(folder)
    except UserError as error:
        return Verification(None, findings=error.findings)
    findings += [*check_id(manifest.id, expect, shown(MANIFEST)), *folder.findings]
    folder.hash_all(name for name in manifest.files if name in folder.paths)
    ledger = Ledger.read(folder)
    findings += _differences(folder, manifest, ledger)
    # A damaged result is named above. Calling its readers stale would advise running them on the damage.
    recorded = {name: digest for record in ledger.records.values() for name, digest in record.files.items()}
    fresh = freshness(Present(folder, recorded), ledger.records, ledger.log)
    return Verification(
        manifest.id,
        len(manifest.files),
        sum(fields["size"] for fields in manifest.files.values()),
        tuple(findings),
        tuple(fresh.stale.values()),
        tuple(_notes(manifest, ledger, fresh)),
        None if findings else Release(folder, manifest, ledger, fresh),
    )


def read_index(folder: Folder) -> tuple[Manifest, list[Finding]]:
    """The manifest, and how it disagrees with SHA256SUMS, which holds its hash and repeats its own."""
    if MANIFEST not in folder.paths:
        missing = Finding(shown(MANIFEST), "is missing.", "If the evidence is new, run `nablaframe seal`.")
        raise UserError(*folder.findings, missing)
    raw = folder.read(MANIFEST)
    sums = folder.read(SUMS) if SUMS in folder.paths else None
    mend = "After a merge, `nablaframe seal` mends it."
    try:
        manifest = Manifest.parse(raw, shown(MANIFEST))
    except UserError as error:
        raise UserError(*(Finding(f.where, f.problem, f"{f.remedy} {mend}".strip()) for f in error.findings)) from None
    if sums is None:
        return manifest, [Finding(shown(SUMS), "is missing.", "Restore it, or run `nablaframe seal`.")]
    if sums == manifest.sums():
        return manifest, []
    if sums.replace(b"\r\n", b"\n") == Manifest(raw.replace(b"\r\n", b"\n"), manifest.files).sums():
        converted = [name for name, text in ((MANIFEST, raw), (SUMS, sums)) if b"\r\n" in text]
        return manifest, [Finding(shown(name), f"has changed. {LINE_ENDS}", KEEP_LINE_ENDS) for name in converted]
    if f"{sha256(raw)}  {MANIFEST}".encode() in sums:
        return manifest, [Finding(shown(SUMS), "has changed since it was sealed.", f"Restore it. {mend}")]
    problem = f"does not have the hash that {shown(SUMS)} gives it: one of the two has changed."
    return manifest, [Finding(shown(MANIFEST), problem, f"Restore it. {mend}")]


def _differences(folder: Folder, manifest: Manifest, ledger: Ledger) -> list[Finding]:
    """One finding for each file. What the ledger can say (edited by hand, a moved bar) beats a bare "changed"."""
    found: dict[str, Finding] = {}
    for finding in ledger.check(folder):
        found.setdefault(finding.where, finding)
    refused = {finding.where for finding in folder.findings}
    for finding in _changes(folder, manifest, ledger):
        if LINE_ENDS in finding.problem or finding.where not in found:
            found[finding.where] = finding
    if not found:
        found = {finding.where: finding for finding in _misstatements(manifest, ledger)}
    return [found[where] for where in sorted(found) if where not in refused]


def _changes(folder: Folder, manifest: Manifest, ledger: Ledger) -> Iterable[Finding]:
    for name, fields in manifest.files.items():
        if name not in folder.paths:
            remedy = "Restore it: the decision log only grows." if name.startswith(LOG) else f"Restore it. {_SEAL}"
            yield Finding(shown(name), "is missing.", remedy)
        elif folder.hash(name) == (fields["size"], fields["sha256"]):
            continue
        elif folder.hash(name)[1] == fields["sha256"]:
            yield Finding(shown(name), f"has another size than {MANIFEST} says.", "Run `nablaframe seal`.")
        elif same_but_for_line_ends(folder.paths[name], fields["sha256"]):
            yield Finding(shown(name), f"has changed. {LINE_ENDS}", KEEP_LINE_ENDS)
        elif name in ledger.sidecars or name in ledger.records:
            yield Finding(shown(name), "has changed: it was recorded again since the last seal.", _SEAL)
        else:
            yield Finding(shown(name), "has changed since it was sealed.", f"Restore it. {_SEAL}")
    for name in folder.paths.keys() - manifest.files.keys() - {MANIFEST, SUMS}:
        yield Finding(shown(name), "is extra: it is not in the manifest.", _SEAL)


def _misstatements(manifest: Manifest, ledger: Ledger) -> Iterable[Finding]:
    """Where the manifest is not what `seal` would make of these files."""
    for name, fields in manifest.files.items():
        stated = fields.get("provenance", NO_ORIGIN), fields.get("tag")
        if stated != (ledger.sidecars.get(name, NO_ORIGIN), ledger.tags.get(name)):
            problem = f"has another tag or provenance in {MANIFEST} than its own files give it."
            yield Finding(shown(name), problem, "Run `nablaframe seal`.")
    for digest, path in ledger.source_hashes().items():
        if source_name(digest) not in manifest.files:
            yield Finding(
                shown(source_name(digest)), f"is missing: it is the text of {printable(path)}.", "Restore it."
            )


def _notes(manifest: Manifest, ledger: Ledger, fresh: Freshness) -> Iterable[str]:
    for bar in bars_in(ledger.log).values():
        judged = {name: digest for outcome in bar.outcomes for name, digest in outcome.files.items()}
        for name, digest in judged.items():
            if manifest.files.get(name, {}).get("sha256") != digest:
                yield f'{shown(name)} has changed since the outcome of the bar "{printable(bar.name)}" was logged.'
    for vouch in fresh.vouched.values():
        yield f"{shown(vouch.subject)} is stale, and its author vouches for it: {printable(vouch.text)}"
    for path, count in fresh.absent.items():
        results = "1 result" if count == 1 else f"{count} results"
        yield f"{printable(path)} is not in the report folder, so {results} could not be held against it."
