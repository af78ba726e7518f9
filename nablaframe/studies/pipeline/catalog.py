"""The release, as a study reads it. Whatever a study opens becomes an input of what it records."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nablaframe import add_outcome, evidence_folder, record
from nablaframe.model import GPT, load, twin
from nablaframe.zoo import load_task

TOLERANCE = 0.01  # Another processor's rounding flips a few of the 512 instances behind a rate.


def run_name(task: str, seed: int) -> str:
    return f"runs/{task}/seed-{seed}"


class Catalog:
    def __init__(self) -> None:
        self._opened: set[Path] = set()

    def open(self, name: str) -> Path:
        """The path of a file or folder in the release."""
        path = evidence_folder() / name
        self._opened.add(path)
        return path

    def data(self, name: str) -> Any:
        return json.loads(self.open(name).read_bytes())

    def bar(self, name: str) -> Any:
        return self.data(f"bars/{name}.json")

    def trained(self, task: str) -> list[int]:
        """Every seed of the task that was trained, included or not."""
        return [row["seed"] for row in self.data("results/seeds.json")["runs"] if row["task"] == task]

    def included(self, task: str) -> list[int]:
        return list(self.data("results/included.json")[task]["seeds"])

    def specimen(self, task: str) -> int:
        return int(self.data("results/specimens.json")[task]["seed"])

    def specimen_block(self) -> int:
        """The block after which two-hop's specimen holds b."""
        return int(self.data("results/specimens.json")["two-hop"]["block"])

    def model(self, task: str, seed: int) -> GPT:
        return load(self.open(f"{run_name(task, seed)}/model.safetensors").parent)

    def pair(self, task: str, seed: int) -> dict[str, GPT]:
        return {"trained": self.model(task, seed), "twin": twin(load_task(task).model, seed=seed)}

    def timeline(self, task: str, seed: int) -> list[dict[str, Any]]:
        """What was measured at each checkpoint of a run."""
        return list(self.data(f"{run_name(task, seed)}/timeline.json")["checkpoints"])

    def record(self, name: str, value: object, bars: Sequence[str] = (), tag: str | None = None) -> None:
        record(name, value, inputs=sorted(self._opened), bars=bars, tag=tag, tolerance=TOLERANCE)

    def record_gate(self, bar: str, checks: Sequence[Any], **recorded: object) -> None:
        """Writes `gates/BAR.json` from `Check`s and any unjudged values, and logs the outcome."""
        passed = all(check.met for check in checks) if checks else None
        name = f"gates/{bar}.json"
        value = {"gate": self.bar(bar)["gate"], "passed": passed, "checks": checks, **recorded}
        self.record(name, value, [bar], "judged" if checks else "recorded")
        missed = "; ".join(check.what for check in checks if not check.met)
        add_outcome(bar, passed, f"Missed: {missed}." if missed else "", results=[name])
