"""manifest.json and SHA256SUMS: the index of a release, whose hash is the release's id."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import check_size, damaged, parse_record
from nablaframe.evidence.layout import (
    FORMAT,
    MANIFEST,
    MAX_FILES,
    MAX_INDEX_BYTES,
    SUMS,
    TAGS,
    is_bookkeeping,
    is_sealable,
    printable,
)

NO_ORIGIN = "origin not recorded"
SHA256 = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class TensorInfo:
    dtype: str
    shape: tuple[int, ...]
    sha256: str

    @property
    def size(self) -> int:
        """In bytes. Every type but BOOL has its bits in its name."""
        bits = re.search(r"[0-9]{1,3}", self.dtype)
        return math.prod(self.shape) * (int(bits[0]) if bits else 8) // 8


@dataclass(frozen=True)
class Entry:
    """One sealed file. `provenance` names its sidecar, and is None for a file that something else wrote."""

    name: str
    size: int
    sha256: str
    tag: str | None
    provenance: str | None
    tensors: Mapping[str, TensorInfo]


@dataclass(frozen=True)
class Manifest:
    raw: bytes
    # As JSON gave it. `verify` reads this, because making 10,000 entries takes as long as hashing their files.
    files: Mapping[str, Mapping[str, Any]]

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    @cached_property
    def entries(self) -> Mapping[str, Entry]:
        return {name: _entry(name, fields) for name, fields in self.files.items()}

    @classmethod
    def parse(cls, raw: bytes, where: str = MANIFEST) -> "Manifest":
        check_size(where, len(raw), MAX_INDEX_BYTES)
        files = parse_record(raw, where, {"files": {str: dict}})["files"]
        if len(files) > MAX_FILES:
            raise UserError.at(where, f"lists {len(files):,} files, and the limit is {MAX_FILES:,}.")
        for name, fields in files.items():
            if not is_sealable(name) or name in (MANIFEST, SUMS):
                problem = f"lists {printable(name)}, which is hidden or leads outside the evidence folder."
                raise UserError.at(where, problem, "Nothing was read from there.")
            if not _well_formed(fields):
                raise damaged(where, f"its entry for {printable(name)} is malformed")
        return cls(raw, files)

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Manifest":
        """One file to a line, so that a change to a release reads well in a diff."""
        files = {entry.name: _fields(entry) for entry in sorted(entries, key=lambda entry: entry.name)}
        dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        lines = ",\n".join(f"{dump(name)}:{dump(fields)}" for name, fields in files.items())
        return cls(f'{{"format": {FORMAT}, "files": {{\n{lines}\n}}}}\n'.encode(), files)

    def sums(self) -> bytes:
        lines = [f"{fields['sha256']}  {name}\n" for name, fields in self.files.items()]
        return "".join([*lines, f"{self.id}  {MANIFEST}\n"]).encode()


def _is_hash(value: object) -> bool:
    return isinstance(value, str) and SHA256.fullmatch(value) is not None


def _well_formed(fields: Mapping[str, Any]) -> bool:
    if type(fields.get("size")) is not int or not _is_hash(fields.get("sha256")):
        return False
    if type(fields.get("provenance", "")) is not str or ("tag" in fields and fields["tag"] not in TAGS):
        return False
    return "tensors" not in fields or (
        isinstance(fields["tensors"], dict)
        and all(
            isinstance(tensor, dict)
            and isinstance(tensor.get("dtype"), str)
            and isinstance(tensor.get("shape"), list)
            and all(type(length) is int for length in tensor["shape"])
            and _is_hash(tensor.get("sha256"))
            for tensor in fields["tensors"].values()
        )
    )


def _entry(name: str, fields: Mapping[str, Any]) -> Entry:
    tensors = {
        key: TensorInfo(info["dtype"], tuple(info["shape"]), info["sha256"])
        for key, info in fields.get("tensors", {}).items()
    }
    sidecar = fields.get("provenance", NO_ORIGIN)
    return Entry(
        name, fields["size"], fields["sha256"], fields.get("tag"), None if sidecar == NO_ORIGIN else sidecar, tensors
    )


def _fields(entry: Entry) -> dict[str, Any]:
    fields: dict[str, Any] = {"size": entry.size, "sha256": entry.sha256}
    if entry.tag:
        fields["tag"] = entry.tag
    if not is_bookkeeping(entry.name):
        fields["provenance"] = entry.provenance or NO_ORIGIN
    if entry.tensors:
        fields["tensors"] = {
            key: {"dtype": info.dtype, "shape": list(info.shape), "sha256": info.sha256}
            for key, info in sorted(entry.tensors.items())
        }
    return fields


def check_id(id: str, expect: str | None, where: str) -> list[Finding]:
    """Hold a release's id against one quoted elsewhere, whole or by its first digits."""
    if expect is None:
        return []
    wanted = expect.strip().lower().removeprefix("sha256:").rstrip(".…")
    if not re.fullmatch(r"[0-9a-f]{12,64}", wanted):
        return [Finding("--expect", f"{printable(expect)!r} is not a release id.", "Give 12 to 64 of its hex digits.")]
    if not id.startswith(wanted):
        return [Finding(where, f"is release {id}, not the expected {wanted}.", "Ask the author for that release.")]
    return []
