"""An append-only store of what a model computed, by step and hook name.

events.jsonl            one line an event: its step, its values, and each tensor's type, shape and SHA-256
STEP-N.safetensors      the tensors of event N, counted from 0

A shard is whole on disk before its line is begun, and a line counts only once it has its line end. So a kill at any
moment leaves every earlier event readable.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike, NDArray

from nablaframe.errors import UserError
from nablaframe.evidence.encoding import encode
from nablaframe.files import write_atomic

FORMAT = 1
EVENTS = "events.jsonl"


@dataclass(frozen=True)
class Stored:
    dtype: str
    shape: list[int]
    sha256: str
    """Of its little-endian bytes in C order, as in a release's manifest."""

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Stored":
        return cls(array.dtype.name, list(array.shape), hashlib.sha256(array.tobytes()).hexdigest())


@dataclass(frozen=True)
class Event:
    step: int
    values: Mapping[str, Any]
    tensors: Mapping[str, Stored]


class Trace:
    """Any number of processes may read and record at once."""

    def __init__(self, folder: Path | str, *, create: bool = False) -> None:
        self.folder = Path(folder)
        self._log, self._read_to = self.folder / EVENTS, 0
        self._events: list[Event] = []
        self._at_step: dict[int, list[int]] = {}
        if create and not self._log.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._log.touch()
        if not self._log.is_file():
            raise UserError.at(self.folder, "it is not a trace.", "To start one, open it with create=True.")
        self._catch_up()

    def events(self) -> list[Event]:
        self._catch_up()
        return list(self._events)

    def steps(self) -> list[int]:
        self._catch_up()
        return sorted(self._at_step)

    def hooks(self, step: int) -> list[str]:
        return [hook for index in self._indices(step) for hook in self._events[index].tensors]

    def values(self, step: int) -> dict[str, Any]:
        return {name: value for index in self._indices(step) for name, value in self._events[index].values.items()}

    def tensor(self, step: int, hook: str) -> NDArray[Any]:
        """Reads its bytes alone, and holds them against their hash."""
        index = next((index for index in self._indices(step) if hook in self._events[index].tensors), None)
        if index is None:
            there = (
                f"There it has: {', '.join(self.hooks(step))}." if self.hooks(step) else "`steps()` lists its steps."
            )
            raise UserError.at(self.folder, f"it has no {hook} at step {step}.", there)
        path = self._shard(step, index)
        try:
            with safetensors.safe_open(path, "numpy") as file:
                array: NDArray[Any] = file.get_tensor(hook)
        except (safetensors.SafetensorError, FileNotFoundError) as error:
            raise UserError.at(path, f"it is missing or damaged, so {hook} can't be read.") from error
        if Stored.of(array) != self._events[index].tensors[hook]:
            raise UserError.at(path, f"{hook} does not match its hash.")
        return array

    def record(self, step: int, tensors: Mapping[str, ArrayLike] | None = None, **values: object) -> None:
        """Appends an event. What the step already holds may be given again, as a resumed job does, but not changed."""
        step = _plain(step)
        if type(step) is not int or step < 0:
            raise UserError.at(self.folder, f"the step {step!r} is not a whole number from 0 up.")
        arrays = safetensors.numpy.load(_encoded("tensors.safetensors", tensors)) if tensors else {}
        stored = {hook: Stored.of(arrays[hook]) for hook in sorted(arrays)}
        with filelock.FileLock(self.folder / ".lock"):
            held = {hook: each for i in self._indices(step) for hook, each in self._events[i].tensors.items()}
            event = Event(step, self._new(step, _plain(values), self.values(step)), self._new(step, stored, held))
            if event.tensors:
                shard = safetensors.numpy.save({hook: arrays[hook] for hook in event.tensors})
                write_atomic(self._shard(step, len(self._events)), shard)
            if event.tensors or event.values:
                self._append(json.dumps({"format": FORMAT, **asdict(event)}).encode() + b"\n")

    def _new(self, step: int, given: Mapping[str, Any], held: Mapping[str, Any]) -> dict[str, Any]:
        # By their text, since NaN is not equal to itself.
        if changed := [name for name in given if name in held and repr(given[name]) != repr(held[name])]:
            remedy = "A trace only grows: record it at another step, or in another trace."
            raise UserError.at(self.folder, f"step {step} already has another {' and '.join(changed)}.", remedy)
        return {name: value for name, value in given.items() if name not in held}

    def _append(self, line: bytes) -> None:
        with self._log.open("r+b") as file:
            file.seek(self._read_to)
            file.truncate()  # Drops the half line of a writer that was killed.
            file.write(line)
            file.flush()
            os.fsync(file.fileno())

    def _catch_up(self) -> None:
        with self._log.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                event = _parse(line, f"{self._log}:{len(self._events) + 1}")
                self._at_step.setdefault(event.step, []).append(len(self._events))
                self._events.append(event)
                self._read_to += len(line)

    def _indices(self, step: int) -> list[int]:
        self._catch_up()
        return self._at_step.get(step, [])

    def _shard(self, step: int, index: int) -> Path:
        return self.folder / f"{step}-{index}.safetensors"


def _encoded(name: str, value: object) -> bytes:
    """As `record` would store it, so that JAX's and PyTorch's values go in as they are."""
    _, data = encode(name, value)
    assert isinstance(data, bytes)
    return data


def _plain(value: object) -> Any:
    return json.loads(_encoded("values.json", value))


def _parse(line: bytes, where: str) -> Event:
    try:
        found = json.loads(line)
        if found["format"] > FORMAT:
            raise UserError.at(where, "a later version of Nablaframe wrote it.", "Upgrade Nablaframe.")
        tensors = {hook: Stored(**each) for hook, each in found["tensors"].items()}
        return Event(int(found["step"]), dict(found["values"]), tensors)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError.at(where, "it is damaged, or is not an event of a trace.") from error
