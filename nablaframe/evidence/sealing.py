"""Make the manifest from the files, refusing what must never be sealed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import parse_data
from nablaframe.evidence.folder import Folder, sha256
from nablaframe.evidence.layout import (
    MANIFEST,
    MAX_DATA_BYTES,
    MAX_FILES,
    MAX_INDEX_BYTES,
    SOURCE_NAME,
    SOURCES,
    SUMS,
    TAG_FILE,
    TAGS,
    existing_report,
    inside,
    is_bookkeeping,
    is_tensors,
    pick,
    printable,
    shown,
    source_name,
)
from nablaframe.evidence.ledger import Ledger
from nablaframe.evidence.log import ENTRY_NAME
from nablaframe.evidence.manifest import Entry, Manifest, TensorInfo
from nablaframe.evidence.release import Release
from nablaframe.evidence.staleness import Freshness, Present
from nablaframe.evidence.tensors import open_tensors
from nablaframe.evidence.verification import read_index, verify
from nablaframe.evidence.writing import write_together, writing
from nablaframe.files import write_atomic

_ATTRIBUTES = {
    "/evidence/** -text": "Evidence is hashed byte for byte, so git must leave its line ends alone.",
    f"/evidence/{MANIFEST} merge=union": "Every branch changes these two; `nablaframe seal` mends a merge.",
    f"/evidence/{SUMS} merge=union": "",
}


@dataclass(frozen=True)
class Sealed:
    id: str
    files: int
    added: tuple[str, ...]
    changed: tuple[str, ...]
    removed: tuple[str, ...]


def seal(report: Path | str) -> Sealed:
    """Hash what is in evidence/. Sealing unchanged files changes nothing, and a refusal changes nothing either."""
    report = existing_report(report)
    with writing(report):
        folder = Folder(report)
        old = _sealed_entries(folder)
        leftovers = _drop_leftovers(folder)
        folder.hash_all(folder.paths)
        ledger = Ledger.read(folder)
        texts, lost = _recover_sources(folder, ledger)
        findings = [*folder.findings, *ledger.check(folder), *lost, *_check_history(folder, ledger, old)]
        entries = [Entry(name, len(text), sha256(text), None, None, {}) for name, text in texts.items()]
        for name in sorted(folder.paths.keys() - {MANIFEST, SUMS}):
            try:
                entries.append(_entry(folder, ledger, name, old.get(name)))
            except UserError as error:
                findings += error.findings
        manifest = Manifest.of(entries)
        if len(entries) > MAX_FILES or len(manifest.raw) > MAX_INDEX_BYTES:
            limits = f"{MAX_FILES:,} files and a manifest of {MAX_INDEX_BYTES >> 20} MiB"
            findings.append(Finding("evidence", f"is past the limits of {limits}.", "Gather small files into tables."))
        if findings:
            raise UserError(*dict.fromkeys(findings))
        _write(folder, manifest, texts)
        for path in leftovers:
            Path(path).unlink()
        _ask_git(report)
    new = manifest.entries
    names = sorted(name for name in new.keys() | old.keys() if not is_bookkeeping(name))
    return Sealed(
        manifest.id,
        len(new),
        added=tuple(name for name in names if name not in old),
        changed=tuple(name for name in names if name in old and name in new and old[name] != new[name]),
        removed=tuple(name for name in names if name not in new),
    )


def seal_only(report: Path, names: Collection[str]) -> None:
    """Add a few files to a release that has a sound seal, without taking in any other change."""
    with writing(report):
        folder = Folder(report)
        if not (entries := dict(_sealed_entries(folder))):
            return
        ledger = Ledger.read(folder)
        entries |= {name: _entry(folder, ledger, name, None) for name in names}
        _write(folder, Manifest.of(entries.values()), {})


def as_found(report: Path | str) -> tuple[Release, bool]:
    """A release to compare, and whether it verifies. If it does not, its files are taken as they are."""
    if release := verify(report).release:
        return release, True
    folder = Folder(existing_report(report))
    if folder.findings:
        raise UserError(*folder.findings)
    ledger, old = Ledger.read(folder), _sealed_entries(folder)
    entries = [_entry(folder, ledger, name, old.get(name)) for name in folder.paths.keys() - {MANIFEST, SUMS}]
    return Release(folder, Manifest.of(entries), ledger, Freshness()), False


def tag_files(report: Path | str, tag: str, typed: str) -> None:
    """Give a tag to a file or folder that was dropped in. It is kept beside each file, as provenance is."""
    report = existing_report(report)
    if tag not in TAGS:
        raise UserError.at(tag, "is not a tag.", f"Use one of these: {', '.join(TAGS)}.")
    with writing(report):
        folder = Folder(report)
        names = pick(report, typed, (name for name in folder.paths if not is_bookkeeping(name)))
        if not names:
            raise UserError.at(typed, "is not a file in evidence/.")
        if recorded := sorted(Ledger.read(folder).sidecars.keys() & set(names)):
            raise UserError(*(Finding(shown(name), "was recorded.", "Give its tag to `record`.") for name in recorded))
        write_together(report, {name + TAG_FILE: f"{tag}\n".encode() for name in names})


def _sealed_entries(folder: Folder) -> Mapping[str, Entry]:
    """The last seal, if it is sound. A merge leaves it unsound."""
    try:
        manifest, findings = read_index(folder)
    except UserError as error:
        if MANIFEST in folder.paths and (newer := [f for f in error.findings if f.problem.startswith("has format")]):
            raise UserError(*newer) from None
        if MANIFEST in folder.paths and SUMS not in folder.paths and b'"sha256"' not in folder.read(MANIFEST):
            problem = "was not written by Nablaframe, and sealing would replace it."
            raise UserError.at(shown(MANIFEST), problem, "Rename it or remove it.") from None
        return {}
    return {} if findings else manifest.entries


def _drop_leftovers(folder: Folder) -> list[str]:
    """Take out of the listing the bookkeeping of results that were deleted, and give its paths."""
    ledger = Ledger.read(folder)
    gone = [sidecar for sidecar, record in ledger.records.items() if not record.files.keys() & folder.paths.keys()]
    kept = {sidecar: record for sidecar, record in ledger.records.items() if record.files.keys() & folder.paths.keys()}
    needed = {source_name(digest) for digest in replace(ledger, records=kept).source_hashes()}
    gone += [name for name in folder.paths if SOURCE_NAME.fullmatch(name) and name not in needed]
    gone += [name + TAG_FILE for name in ledger.tags if name not in folder.paths and name + TAG_FILE in folder.paths]
    return [folder.paths.pop(name) for name in gone]


def _recover_sources(folder: Folder, ledger: Ledger) -> tuple[dict[str, bytes], list[Finding]]:
    """A result that was copied with its sidecar alone finds its script's text in the report folder."""
    present, texts, findings = Present(folder), {}, []
    for digest, path in ledger.source_hashes().items():
        if (name := source_name(digest)) in folder.paths:
            continue
        if (text := present.text(path)) is not None and sha256(text) == digest:
            texts[name] = text
        else:
            problem = f"is missing: it is the text of {printable(path)}, which a result was recorded with."
            findings.append(Finding(shown(name), problem, f"Copy {shown(SOURCES)} from where the script ran."))
    return texts, findings


def _check_history(folder: Folder, ledger: Ledger, old: Mapping[str, Entry]) -> Iterable[Finding]:
    """What the last seal held and this one must hold too."""
    # Searched as text, since after a merge neither file need parse.
    index = "".join(folder.read(name).decode("utf-8", "replace") for name in (MANIFEST, SUMS) if name in folder.paths)
    for name in sorted(set(ENTRY_NAME.findall(index)) - folder.paths.keys()):
        yield Finding(shown(name), "was in the sealed decision log, and is gone.", "Restore it: the log only grows.")
    for name, entry in old.items():
        if (
            entry.provenance
            and name in folder.paths
            and name not in ledger.sidecars
            and entry.provenance not in folder.paths
        ):
            problem = f"was a recorded result, and has lost {printable(entry.provenance)}."
            remedy = "Restore that. To replace the result with another file, remove it, seal, and then add the file."
            yield Finding(shown(name), problem, remedy)


def _entry(folder: Folder, ledger: Ledger, name: str, old: Entry | None) -> Entry:
    size, digest = folder.hash(name)
    tensors: Mapping[str, TensorInfo] = {}
    if old and old.sha256 == digest:
        tensors = old.tensors
    elif is_tensors(name):
        with open_tensors(Path(folder.paths[name]), name) as stored:
            tensors = {key: tensor.info() for key, tensor in stored.items()}
    elif name.lower().endswith((".json", ".jsonl", ".ndjson")) and size <= MAX_DATA_BYTES:
        parse_data(name, folder.read(name, MAX_DATA_BYTES))
    return Entry(name, size, digest, ledger.tags.get(name), ledger.sidecars.get(name), tensors)


def _write(folder: Folder, manifest: Manifest, texts: Mapping[str, bytes]) -> None:
    index = {MANIFEST: manifest.raw, SUMS: manifest.sums()}
    if texts or any(name not in folder.paths or folder.read(name) != raw for name, raw in index.items()):
        write_together(folder.report, {**texts, **index})


def _ask_git(report: Path) -> None:
    path = inside(report, ".gitattributes")
    old = path.read_bytes() if path.is_file() else b""
    missing = [(line, why) for line, why in _ATTRIBUTES.items() if line.encode() not in old.splitlines()]
    if missing:
        added = "".join(f"# {why}\n{line}\n" if why else f"{line}\n" for line, why in missing)
        write_atomic(path, old + (b"\n" if old and not old.endswith(b"\n") else b"") + added.encode())
