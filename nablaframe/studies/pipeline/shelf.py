"""The release's dictionaries: which it needs, where they and their checkpoints' readings lie, and how to open one."""

from collections.abc import Iterator
from dataclasses import dataclass

from nablaframe import dictionaries
from nablaframe.dictionaries import Dictionary, Site, sae, transcoder
from nablaframe.model import GPT, twin
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.zoo import load_task

TASKS = ("induction", "modular-addition", "two-hop")
FORMING = ("induction", "two-hop")
RETRAINED = "replays/dictionaries"
ROLES = ("trained", "twin")
JACOBIAN_BLOCK = 1


@dataclass(frozen=True)
class Entry:
    kind: str
    """sae, transcoder, staircase, jacobian-input or jacobian-output."""
    block: int

    @property
    def site(self) -> Site:
        mlp = transcoder(self.block)
        ends = {"jacobian-input": Site(mlp.reads, mlp.reads), "jacobian-output": Site(mlp.writes, mlp.writes)}
        return {"transcoder": mlp, **ends}.get(self.kind, sae(self.block))


@dataclass(frozen=True)
class Subject:
    """A model that has dictionaries: a run, or its twin."""

    task: str
    seed: int
    role: str = "trained"

    def name(self, entry: Entry) -> str:
        return f"dictionaries/{self.task}/seed-{self.seed}/{self.role}/{entry.kind}-{entry.block}"

    def model(self, catalog: Catalog) -> GPT:
        if self.role == "twin":
            return twin(load_task(self.task).model, seed=self.seed)
        return catalog.model(self.task, self.seed)

    def open(self, catalog: Catalog, kind: str, block: int) -> Dictionary:
        entry = Entry(kind, block)
        return dictionaries.load(catalog.open(self.name(entry)), self.model(catalog), entry.site)


def names_folder(task: str, seed: int) -> str:
    return f"formation/{task}/seed-{seed}"


def envelope_folder(task: str) -> str:
    return f"formation/{task}/envelope"


def subjects(catalog: Catalog, task: str) -> Iterator[Subject]:
    """The specimen and its twin come first, so that the gates can judge them before the rest are trained."""
    seeds = sorted(catalog.included(task), key=lambda seed: seed != catalog.specimen(task))
    return (Subject(task, seed, role) for seed in seeds for role in ROLES)


def specimens(catalog: Catalog, task: str) -> list[Subject]:
    return [Subject(task, catalog.specimen(task), role) for role in ROLES]


def carry_blocks(catalog: Catalog) -> tuple[int, int]:
    """The gates' carry ends at the block after which two-hop's specimen holds b, if there is one before it."""
    block = max(1, catalog.specimen_block())
    return block - 1, block


def entries(catalog: Catalog, subject: Subject) -> list[Entry]:
    """Those that some result needs."""
    specimen, trained = subject.seed == catalog.specimen(subject.task), subject.role == "trained"
    if subject.task == "two-hop":
        blocks = {1, 2, 3, *(carry_blocks(catalog) if specimen else ())}
        return [*(Entry("sae", block) for block in sorted(blocks)), Entry("transcoder", 0)]
    if subject.task == "modular-addition":
        return [Entry("sae", 0)] * (specimen or trained)
    kinds = ["transcoder"] * (specimen or trained) + ["sae"] * specimen + ["staircase"] * (specimen and trained)
    pair = [Entry(f"jacobian-{end}", JACOBIAN_BLOCK) for end in ("input", "output")] * (specimen and trained)
    return [*(Entry(kind, block) for kind in kinds for block in (0, 1)), *pair]
