"""The files in an evidence folder as they are now: found without leaving the report, and hashed as streams."""

import bisect
import hashlib
import os
import stat
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import check_size
from nablaframe.evidence.layout import MAX_DEPTH, MAX_FILES, MAX_INDEX_BYTES, is_hidden, is_sealable, printable

CHUNK = 1 << 18  # bytes: stays in the processor's cache between the read and the hash
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def hash_file(path: str | Path) -> tuple[int, str]:
    """Size and SHA-256, in flat memory."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return file.tell(), digest


def read_small(path: str | Path, where: str, limit: int = MAX_INDEX_BYTES) -> bytes:
    status = os.stat(path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):
        raise UserError.at(where, "is not a plain file.")
    check_size(where, status.st_size, limit)
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read()


class Folder:
    """A listing of evidence/, or of another folder in a report. Paths are strings: pathlib would double `verify`."""

    def __init__(self, report: Path, folder: str = "evidence", only: tuple[str, ...] = ()) -> None:
        """`only` limits the listing to some top-level folders, each written with its final slash."""
        self.report = report
        self._only = only
        self.paths: dict[str, str] = {}  # by name, in NFC whatever form the disk has
        self.findings: list[Finding] = []
        self._label = folder
        self._hashes: dict[str, tuple[int, str]] = {}
        self._seen = 0
        if (report / folder).is_dir():
            self._list(str(report / folder), "", (os.path.realpath(report / folder),))

    def _refuse(self, name: str, problem: str, remedy: str) -> None:
        self.findings.append(Finding(f"{self._label}/{printable(name)}", problem, remedy))

    def _list(self, path: str, prefix: str, above: tuple[str, ...]) -> None:
        if len(above) > MAX_DEPTH:
            raise UserError.at(self._label, f"has folders nested deeper than the limit of {MAX_DEPTH} levels.")
        with os.scandir(path) as items:
            for item in items:
                self._seen += 1
                if self._seen > 2 * MAX_FILES:
                    raise UserError.at(self._label, f"holds more than the limit of {MAX_FILES:,} files.")
                name = prefix + unicodedata.normalize("NFC", item.name)
                if self._only and not f"{name}/".startswith(self._only):
                    continue
                if not is_sealable(item.name):
                    if not is_hidden(item.name):
                        self._refuse(name, "has a name that not every system can hold.", "Rename it.")
                elif item.is_symlink() and (fault := self._link_fault(item.path, above)):
                    self._refuse(name, f"is a link that {fault}.", "Remove it, or put the file itself there.")
                elif item.is_dir():
                    self._list(item.path, name + "/", (*above, os.path.realpath(item.path)))
                elif not item.is_file():
                    self._refuse(name, "is not a plain file.", "Remove it.")
                elif name in self.paths:
                    self._refuse(name, "is there twice, with its accents spelled two ways.", "Remove one.")
                else:
                    self.paths[name] = item.path

    def _link_fault(self, path: str, above: tuple[str, ...]) -> str:
        target = Path(os.path.realpath(path))
        if not target.is_relative_to(self.report):
            return "leads outside the report folder"
        if any(Path(folder).is_relative_to(target) for folder in above):
            return "leads back to a folder above it"
        if is_hidden(target.relative_to(self.report).as_posix()):
            return "leads to a hidden file"
        return "" if os.path.exists(target) else "leads nowhere"  # noqa: PTH110

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    def under(self, prefix: str) -> list[str]:
        """The names in a subfolder, found without a pass over all the others."""
        names = self._sorted
        return names[bisect.bisect_left(names, prefix) : bisect.bisect_left(names, prefix + "\U0010ffff")]

    def read(self, name: str, limit: int = MAX_INDEX_BYTES) -> bytes:
        return read_small(self.paths[name], f"{self._label}/{printable(name)}", limit)

    def hash(self, name: str) -> tuple[int, str]:
        if name not in self._hashes:
            self._hashes[name] = hash_file(self.paths[name])
        return self._hashes[name]

    def hash_all(self, names: Iterable[str]) -> None:
        """Small files one after another, where threads would only contend; large ones on every core."""
        large = []
        for name in names:
            file = os.open(self.paths[name], _READ)
            try:
                head = os.read(file, CHUNK)
                whole = len(head) < CHUNK and not os.read(file, 1)
            finally:
                os.close(file)
            if whole:
                self._hashes[name] = len(head), hashlib.sha256(head).hexdigest()
            else:
                large.append(name)
        if large:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(os.cpu_count()) as threads:
                list(threads.map(self.hash, large))


def same_but_for_line_ends(path: str | Path, expected: str) -> bool:
    """Whether a file would have the expected hash with all its line ends as LF, or all as CRLF."""
    if Path(path).stat().st_size > MAX_INDEX_BYTES:
        return False
    plain = Path(path).read_bytes().replace(b"\r\n", b"\n")
    return expected in (sha256(plain), sha256(plain.replace(b"\n", b"\r\n")))
