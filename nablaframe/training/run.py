"""A run's folder: what identifies it, its log, and its checkpoints.

run.json                    task, seed, recipe and machine; then the step reached, its hash and the first losses
events.jsonl                one line a checkpoint: step, mean loss since the last, state hash
config.json, model.safetensors                  the weights reached, as a GPT-2 folder (a Dial's: dial.safetensors)
checkpoints/weights-N.safetensors               the weights at each checkpoint
checkpoints/state-N.safetensors                 all that resuming needs, for the two latest
"""

import functools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cpuinfo
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from nablaframe.errors import UserError
from nablaframe.evidence import parse_data
from nablaframe.files import write_atomic
from nablaframe.model import folder as gpt2
from nablaframe.model.dial import config_from_json
from nablaframe.model.gpt import GPT
from nablaframe.model.interface import Floats
from nablaframe.model.storage import json_bytes, read_arrays, read_object
from nablaframe.model.weights import hash_arrays, named_arrays
from nablaframe.training.stepper import TRAINER_VERSION, State
from nablaframe.zoo import Task

FORMAT = 1
FIRST_LOSSES = 20


@functools.cache
def this_machine() -> dict[str, Any]:
    """All that the bits of a run depend on, besides its recipe and seed."""
    versions = {name: version(name) for name in ("jax", "jaxlib", "optax")}
    cpu = cpuinfo.get_cpu_info()
    # Cloud machines give one brand name to several generations.
    processor = " ".join(str(cpu[key]) for key in ("brand_raw", "family", "model") if key in cpu)
    return {"processor": processor, "trainer": TRAINER_VERSION, **versions}


def identity(task: Task, seed: int) -> dict[str, Any]:
    """The first batch stands for the sampler, whose code is free to change."""
    first_batch = hash_arrays({"batch": task.batch(seed, 0)})
    recipe = {"model": asdict(task.model), "recipe": asdict(task.recipe), "first_batch": first_batch}
    return {"task": task.name, "seed": seed, **task.source, **recipe}


@dataclass(frozen=True)
class Event:
    step: int
    loss: float | None
    state_hash: str


@dataclass(frozen=True)
class Run:
    folder: Path

    def description(self) -> dict[str, Any]:
        path = self.folder / "run.json"
        if not path.is_file():
            raise UserError.at(self.folder, "it is not a run.", "Give a folder that `nablaframe train` wrote.")
        found = read_object(path)
        if found.get("format") != FORMAT or not {"task", "seed", "model", "machine", "step"} <= found.keys():
            raise UserError.at(path, f"it is not a whole run description in format {FORMAT}.")
        return found

    def check_identity(self, task: Task, seed: int, remedy: str) -> None:
        found = self.description()
        if differing := [key for key, value in identity(task, seed).items() if found.get(key) != value]:
            raise UserError.at(self.folder, f"this run has another {' and '.join(differing)}.", remedy)

    def describe(self, task: Task, seed: int, step: int, **reached: object) -> None:
        head = {"format": FORMAT, **identity(task, seed), "machine": this_machine(), "step": step}
        write_atomic(self.folder / "run.json", json_bytes(head | reached))
        for name, data in task.files.items():
            write_atomic(self.folder / name, data)

    def events(self) -> list[Event]:
        path = self.folder / "events.jsonl"
        try:
            return [Event(**line) for line in parse_data(str(path), path.read_bytes())] if path.exists() else []
        except TypeError as error:
            raise UserError.at(path, "each line should hold a step, a loss and a state_hash.") from error

    def write_events(self, events: Sequence[Event]) -> None:
        write_atomic(self.folder / "events.jsonl", "".join(json.dumps(asdict(e)) + "\n" for e in events).encode())

    def checkpoint(self, step: int) -> GPT:
        config = config_from_json(self.description()["model"], self.folder / "run.json")
        return gpt2.load_weights(config, self._path("weights", step))

    def save_checkpoint(self, state: State) -> None:
        write_atomic(self._path("weights", int(state.step)), safetensors.numpy.save(named_arrays(state.model)))

    def save_state(self, state: State, losses: Floats) -> None:
        arrays = {**named_arrays(state), "losses": losses}
        data = safetensors.numpy.save(arrays | {"hash": _digest(arrays)})
        write_atomic(self._path("state", int(state.step)), data)
        for old in self._states()[:-2]:
            old.unlink()

    def latest_state(self, initial: State) -> tuple[State, Floats]:
        """The state to go on from, and every step's loss up to it."""
        if not (states := self._states()):
            return initial, np.zeros(0, np.float32)
        remedy = f"Delete it, and training resumes from {states[-2].name if len(states) > 1 else 'the start'}."
        arrays = read_arrays(states[-1], remedy)
        if not np.array_equal(arrays.pop("hash", []), _digest(arrays)):
            raise UserError.at(states[-1], "it is damaged: its contents don't match their hash.", remedy)
        leaves = [jnp.asarray(arrays[name]) for name in named_arrays(initial)]
        return jax.tree.unflatten(jax.tree.structure(initial), leaves), arrays["losses"]

    def _states(self) -> list[Path]:
        return sorted((self.folder / "checkpoints").glob("state-*.safetensors"))

    def _path(self, kind: str, step: int) -> Path:
        return self.folder / "checkpoints" / f"{kind}-{step:08d}.safetensors"


def _digest(arrays: dict[str, Any]) -> Any:
    return np.frombuffer(bytes.fromhex(hash_arrays(arrays)), np.uint8)
