"""A result's sidecar: what made it, from what, and where."""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from nablaframe.evidence.data import damaged, dump_record, parse_record
from nablaframe.evidence.folder import sha256
from nablaframe.evidence.layout import OUTSIDE, TAGS, is_bookkeeping, is_sealable, shown

WITHHELD = "<withheld>"  # stands for a password or token among a script's arguments, or in its text

# Keys that announce themselves: Hugging Face, model APIs, GitHub, AWS, Google and Weights & Biases.
_KEY = re.compile(
    rb"\b(?:hf_[A-Za-z0-9]{30,}|sk-(?=[\w-]{0,200}[A-Z])[\w-]{32,}|(?:gh[pousr]|github_pat|wandb_v1)_\w{30,}"
    rb"|AKIA[A-Z0-9]{16}|AIza[\w-]{35})"
)

_FIELDS = {
    "origin": str,
    "files": {str: str},
    "tag": str,
    "bars": {str: str},
    "script": str | None,
    "sources": {str: str},
    "inputs": {str: str},
    "command": str,
    "arguments": [str],
    "directory": str,
    "quick": bool,
    "tolerance": int | float,
    "seconds": int | float | None,
    "date": str,
    "commit": str | None,
    "dirty": bool,
    "python": str,
    "packages": {str: str},
    "processor": str,
}


@dataclass(frozen=True)
class Provenance:
    origin: str  # "script", "notebook", "interactive", or "run" for a folder whose identity is not its code
    files: Mapping[str, str]  # name in evidence/ -> SHA-256
    tag: str
    bars: Mapping[str, str]  # bar -> the hash that it was registered with
    script: str | None  # this and the paths below are relative to the report folder
    sources: Mapping[str, str]  # the script, then its local modules -> hash of the text
    inputs: Mapping[str, str]  # file, or folder with a final slash -> SHA-256
    command: str  # the shell line that makes it again
    arguments: tuple[str, ...]  # what followed `python`
    directory: str  # where the script ran
    quick: bool
    tolerance: float
    seconds: float | None  # from the start of the process
    date: str
    commit: str | None
    dirty: bool  # whether the sources differed from that commit
    python: str
    packages: Mapping[str, str]
    processor: str

    @property
    def obstacle(self) -> str:
        """Why `verify --recompute` cannot run this again, or nothing."""
        if self.origin == "run":
            return "is a run, which is replayed rather than recomputed"
        if self.origin != "script" or not self.arguments:
            return "was not recorded by a script"
        if any(OUTSIDE in path for path in (*self.sources, *self.arguments)):
            return "was made with code or arguments from outside the report folder"
        if any(WITHHELD in argument for argument in self.arguments):
            return "was made with a secret among its arguments"
        return ""

    @property
    def recomputable(self) -> bool:
        return not self.obstacle

    @property
    def recompute(self) -> str:
        """The command with which a reviewer checks it, or nothing."""
        if self.recomputable:
            return shlex.join(["nablaframe", "verify", "--recompute", *self.files])
        return self.command if self.origin == "run" else ""

    def dump(self, sidecar: str) -> bytes:
        """Names are stored relative to the sidecar, so a result can be copied into another folder with it."""
        folder = posixpath.dirname(sidecar)
        fields = asdict(self)
        fields["files"] = {name.removeprefix(f"{folder}/"): digest for name, digest in self.files.items()}
        return dump_record({**fields, "check": _check(fields)})

    @classmethod
    def parse(cls, raw: bytes, sidecar: str) -> "Provenance":
        where = shown(sidecar)
        stored = parse_record(raw, where, {**_FIELDS, "check": str})
        del stored["format"]
        if stored.pop("check") != _check(stored):
            raise damaged(where, "it was changed after it was recorded")
        fields = {key: stored[key] for key in _FIELDS}
        folder = posixpath.dirname(sidecar)
        fields["files"] = {posixpath.join(folder, name): digest for name, digest in stored["files"].items()}
        fields["arguments"] = tuple(stored["arguments"])
        if not fields["files"] or not all(is_sealable(name) and not is_bookkeeping(name) for name in fields["files"]):
            raise damaged(where, "it names no file, or one that cannot be a result")
        if (
            fields["tag"] not in TAGS
            or not 0 <= fields["tolerance"] < 1e300
            or not 0 <= (fields["seconds"] or 0) < 1e300
        ):
            raise damaged(where, "its tag, tolerance or duration is impossible")
        return cls(**fields)


def without_keys(text: bytes) -> bytes:
    """A script's text as it is stored, published and compared."""
    return _KEY.sub(WITHHELD.encode(), text)


def _check(fields: Mapping[str, Any]) -> str:
    """Catches an edit by hand before `seal` takes it in. It is no signature: anyone can compute it."""
    return sha256(json.dumps(fields, sort_keys=True).encode())[:16]
