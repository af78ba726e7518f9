"""A pack's key: the truth about each model, and the bars. Its hash is the pack's id, so neither can move later."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from nablaframe.errors import UserError
from nablaframe.evidence.data import decode, dump_record, parse_json, parse_record

Kind = Literal["trained", "twin", "scrambled"]

NOWHERE = "nowhere"
BARS = {"trained": 0.9, "task": 0.8, "variables": 0.7}
"""The least score that passes, for each question."""


@dataclass(frozen=True)
class Truth:
    kind: Kind
    task: str
    seed: int
    sizes: Mapping[str, float]
    sha256: str
    """Of its model.safetensors in the pack."""
    variables: Mapping[str, int | str]
    """Of a trained model: the first block after which a probe reads each planted variable, or NOWHERE."""
    probes: Mapping[str, Sequence[float]]
    """The accuracies behind that, by block."""


@dataclass(frozen=True)
class Key:
    secret: str
    """It draws the order and the scrambles, and keeps the key from being guessed by its hash."""
    bars: Mapping[str, float]
    tasks: Mapping[str, Sequence[str]]
    """Those that the reader chooses among, with their variables."""
    models: Mapping[str, Truth]

    @property
    def id(self) -> str:
        """Of its values, so that the file's layout and line ends don't count."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()

    def dump(self) -> bytes:
        return dump_record(asdict(self))

    @classmethod
    def read(cls, path: Path) -> "Key":
        fields = {"secret": str, "bars": dict, "tasks": dict, "models": {str: dict}}
        try:
            found = parse_record(path.read_bytes(), str(path), fields)
            models = {name: Truth(**truth) for name, truth in found["models"].items()}
        except (TypeError, UserError) as error:
            raise UserError.at(path, "it is not a key.", "Give the one that `nablaframe reader pack` wrote.") from error
        return cls(found["secret"], found["bars"], found["tasks"], models)


def read_json(path: Path) -> Any:
    """Whatever its suffix."""
    return parse_json(decode(path.read_bytes(), str(path)), str(path))


def read_bars(path: Path) -> dict[str, float]:
    bars = read_json(path)
    named = isinstance(bars, dict) and bars.keys() == BARS.keys()
    if not named or not all(type(bar) in (int, float) and 0 < bar <= 1 for bar in bars.values()):
        raise UserError.at(path, "it should hold three shares, above 0 and at most 1.", f"Write {json.dumps(BARS)}.")
    return {question: bars[question] for question in BARS}
