"""Result folders. Each is written once, and ends with a manifest of its files' hashes."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import parse_record
from nablaframe.evidence.folder import hash_file, sha256
from nablaframe.evidence.layout import FORMAT

MANIFEST = "manifest.json"


def is_vacant(folder: Path) -> bool:
    """Finder leaves a .DS_Store in any folder that it has shown."""
    return not folder.exists() or (folder.is_dir() and all(path.name == ".DS_Store" for path in folder.iterdir()))


def require_vacant(folder: Path) -> None:
    if not is_vacant(folder):
        raise UserError.at(folder, "is in use, and results are never overwritten.", "Give --output a new folder.")


def as_json(fields: dict[str, Any], indent: int | None = 1) -> bytes:
    return (json.dumps({"format": FORMAT, **fields}, indent=indent, default=vars) + "\n").encode()


class Results:
    """Files are only ever created, so of two runs that race for one folder, the second stops."""

    def __init__(self, folder: Path) -> None:
        require_vacant(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._files: dict[str, dict[str, str]] = {}

    def write(self, name: str, data: bytes) -> None:
        with (self._folder / name).open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._files[name] = {"sha256": sha256(data), "written": now}

    def finish(self, **about: object) -> None:
        self.write(MANIFEST, as_json({**about, "files": self._files}))


def read_finished(folder: Path, phase: str, names: tuple[str, ...]) -> dict[str, Any]:
    """The manifest of a finished phase, if the named files are still as it wrote them."""
    path, remedy = folder / MANIFEST, f"Name the --output of a finished `nablaframe lab {phase}`."
    if not path.is_file():
        raise UserError.at(folder, f"has no {MANIFEST}.", remedy)
    manifest = parse_record(path.read_bytes(), str(path), {"phase": str, "specimen": dict, "files": {str: dict}})
    if manifest["phase"] != phase:
        raise UserError.at(folder, f"holds the results of {manifest['phase']!r}.", remedy)
    written = {name: manifest["files"].get(name, {}).get("sha256") for name in names}
    changed = [
        Finding(str(folder / name), f"is not as `{phase}` wrote it.", f"Restore it, or run `{phase}` again.")
        for name in names
        if not (folder / name).is_file() or hash_file(folder / name)[1] != written[name]
    ]
    if changed:
        raise UserError(*changed)
    return manifest
