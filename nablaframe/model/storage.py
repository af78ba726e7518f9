"""The instrument's own files, read so that a damaged one is named rather than crashed on."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
from numpy.typing import NDArray

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import parse_data


def json_bytes(value: object) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


def read_object(path: Path) -> dict[str, Any]:
    value = parse_data(str(path), path.read_bytes())
    if not isinstance(value, dict):
        raise UserError.at(path, "it should hold a JSON object.")
    return value


def unsupported(path: Path, given: Mapping[str, Any], supported: Mapping[str, tuple[object, ...]]) -> list[Finding]:
    """A configuration's settings that we don't implement. Each key's first supported value is its default."""
    return [
        Finding(f"{path}: {key}", f"{given[key]!r} is not supported.", f"Only {' or '.join(map(repr, values))} is.")
        for key, values in supported.items()
        if given.get(key, values[0]) not in values
    ]


def read_arrays(path: Path, remedy: str = "") -> dict[str, NDArray[Any]]:
    path.stat()  # safetensors reports a missing file without the name that our messages use.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise UserError.at(path, f"it is damaged or cut short ({error}).", remedy) from error
