"""A verified release, to read from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nablaframe.errors import UserError
from nablaframe.evidence.data import check_size, parse_data
from nablaframe.evidence.folder import Folder, sha256
from nablaframe.evidence.layout import MANIFEST, MAX_DATA_BYTES, SUMS, is_bookkeeping, printable, shown, source_name
from nablaframe.evidence.ledger import Ledger
from nablaframe.evidence.log import Bar, LogEntry, bars_in
from nablaframe.evidence.manifest import Entry, Manifest
from nablaframe.evidence.provenance import Provenance
from nablaframe.evidence.staleness import Freshness

if TYPE_CHECKING:
    from nablaframe.evidence.tensors import Tensor


class Release:
    """Whatever is read is hashed again, so a file that changes after it was verified is never passed on."""

    def __init__(self, folder: Folder, manifest: Manifest, ledger: Ledger, freshness: Freshness) -> None:
        self.id = manifest.id
        self.report = folder.report
        self.folder = folder.report / "evidence"
        self.manifest = manifest
        self.log = ledger.log
        self.stale = tuple(freshness.stale.values())
        self._paths = folder.paths
        self.ledger = ledger
        self._vouched = freshness.vouched
        self._data: dict[str, Any] = {}

    @staticmethod
    def open(report: Path | str, allow_stale: bool = False) -> "Release":
        """Verify a report's release, and raise UserError with every finding."""
        from nablaframe.evidence.verification import verify

        result = verify(report)
        if result.release is None or (result.stale and not allow_stale):
            raise UserError(*result.findings, *result.stale)
        return result.release

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        """The evidence itself, without the sidecars, script texts and log."""
        return {name: entry for name, entry in sorted(self.manifest.entries.items()) if not is_bookkeeping(name)}

    @cached_property
    def all_names(self) -> tuple[str, ...]:
        return (*self.manifest.files, MANIFEST, SUMS)

    @cached_property
    def bars(self) -> Mapping[str, Bar]:
        return bars_in(self.log)

    def path(self, name: str) -> Path:
        if name not in self._paths:
            raise UserError.at(shown(name), "is not in the release.")
        return Path(self._paths[name])

    def read(self, name: str) -> bytes:
        if name in (MANIFEST, SUMS):
            return self.manifest.raw if name == MANIFEST else self.manifest.sums()
        raw = self.path(name).read_bytes()
        if sha256(raw) != self.manifest.files[name]["sha256"]:
            raise UserError.at(shown(name), "changed while it was being read.", "Try again.")
        return raw

    def data(self, name: str) -> Any:
        """A JSON file's value, or a table's rows. Callers share it, and must not change it."""
        if name not in self._data:
            check_size(shown(name), self.path(name).stat().st_size, MAX_DATA_BYTES)
            self._data[name] = parse_data(name, self.read(name))
        return self._data[name]

    def tensor(self, name: str, key: str) -> "Tensor":
        """One tensor, without loading the rest of its file."""
        (tensor,) = self.tensors(name, [key])
        return tensor

    def tensors(self, name: str, keys: Iterable[str]) -> Iterator["Tensor"]:
        """Several, for one reading of the file's index."""
        from nablaframe.evidence.tensors import open_tensors

        path, sealed = self.path(name), self.manifest.entries[name].tensors
        with ExitStack() as opened:
            stored = None
            for key in keys:
                if key not in sealed:
                    held = printable(", ".join(list(sealed)[:12])) or "none"
                    raise UserError.at(shown(name), f'has no tensor "{printable(key)}".', f"It holds: {held}.")
                stored = stored or opened.enter_context(open_tensors(path, name, sealed=True))
                tensor, listed = stored[key].load() if key in stored else None, sealed[key]
                if tensor is None or (tensor.info, len(tensor.data)) != (listed, listed.size):
                    problem = f'does not hold the tensor "{printable(key)}" that the manifest lists.'
                    raise UserError.at(shown(name), problem)
                yield tensor

    @cached_property
    def bar_files(self) -> frozenset[str]:
        return frozenset(bar.file for bar in self.bars.values())

    def provenance(self, name: str) -> Provenance | None:
        """None for a file whose origin was not recorded."""
        return self.ledger.records.get(self.ledger.sidecars.get(name, ""))

    def source(self, digest: str) -> str:
        """The text of a script or local module, by the hash that a provenance gives it."""
        return self.read(source_name(digest)).decode("utf-8-sig", "replace")

    def bars_of(self, name: str) -> tuple[Bar, ...]:
        record = self.provenance(name)
        return tuple(self.bars[bar] for bar in record.bars if bar in self.bars) if record else ()

    def vouch(self, name: str) -> LogEntry | None:
        """The log entry that keeps this stale result in the report."""
        return self._vouched.get(self.ledger.sidecars.get(name, ""))
