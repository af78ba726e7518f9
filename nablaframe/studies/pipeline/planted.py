"""Where our studies look for each planted variable, on which windows, and how they swap it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from nablaframe.checks.twin import TwinCheck, twin_check
from nablaframe.meters import swaps
from nablaframe.meters.edges import Downstream, Experiment, latent_edge
from nablaframe.meters.naming import Naming, name_units
from nablaframe.meters.rates import Rate
from nablaframe.meters.samples import Samples, task_samples
from nablaframe.meters.steering import Bench, steer
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Model
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.shelf import Subject
from nablaframe.zoo import load_task

INSTANCES = 512
CANDIDATES = 8192  # From which an edge takes the instances whose downstream set is active.
WINDOWS_ONE_ROW, WINDOWS_MANY_ROWS = 2048, 256


@functools.cache
def samples(name: str, everywhere: bool = False) -> Samples:
    """At the task's positions, or at all."""
    task = load_task(name)
    positions = range(task.model.context) if everywhere else task.positions
    return task_samples(task, WINDOWS_ONE_ROW if len(positions) == 1 else WINDOWS_MANY_ROWS, positions)


@dataclass(frozen=True)
class Planted:
    task: str
    variable: str
    block: int
    swaps: Callable[[int], Swaps]

    def samples(self) -> Samples:
        return samples(self.task, self.variable == "token(p)")


SOURCE_TOKEN = Planted("induction", "token(p)", 0, swaps.source_token_swaps)
COPIED_TOKEN = Planted("induction", "token(p+1)", 1, swaps.copied_token_swaps)
ANSWER = Planted("two-hop", "c", 3, swaps.answer_swaps)
TERMS = [Planted("modular-addition", term, 0, partial(swaps.term_swaps, term)) for term in ("sum", "a", "b")]


def intermediate(block: int) -> Planted:
    return Planted("two-hop", "b", block, swaps.intermediate_swaps)


def computed_variable(catalog: Catalog, task: str) -> Planted:
    """The one that the gates judge: the model must work it out, since the position's own token doesn't show it."""
    return intermediate(catalog.specimen_block()) if task == "two-hop" else COPIED_TOKEN


@dataclass(frozen=True)
class Named:
    """How a dictionary names a variable, and how its sets steer."""

    seed: int
    model: str
    variable: str
    block: int
    named: Rate
    follows: Rate
    null: Rate


def name_in_saes(catalog: Catalog, subject: Subject, places: Sequence[Planted]) -> dict[Planted, Naming]:
    """A naming of the SAE at each place. Places with the same windows share their passes."""
    model, found = subject.model(catalog), dict[Planted, Naming]()
    for each in places:
        if each not in found:
            group = [other for other in places if other.samples() is each.samples()]
            saes = [subject.open(catalog, "sae", other.block) for other in group]
            found |= dict(zip(group, name_units(model, each.samples(), saes), strict=True))
    return found


def name_and_steer(catalog: Catalog, subject: Subject, place: Planted, naming: Naming) -> Named:
    bench = Bench(subject.model(catalog), place.swaps(INSTANCES).in_order())
    steering, named = steer(bench, naming.sets(place.variable)), naming.named(place.variable)
    return Named(subject.seed, subject.role, place.variable, place.block, named, steering.follows, steering.null)


@dataclass(frozen=True)
class Route:
    """An edge between two planted variables."""

    name: str
    upstream: Planted
    to: Planted

    @property
    def downstream(self) -> Downstream:
        return "value" if self.to.variable == self.upstream.variable else "answer"

    def check(self, models: Mapping[str, Model], namings: Mapping[str, Mapping[Planted, Naming]]) -> TwinCheck:
        """Both are by role."""

        def meter(model: Model, role: str) -> Experiment:
            upstream, to = (namings[role][end].sets(end.variable) for end in (self.upstream, self.to))
            return latent_edge(model, upstream, to, self.upstream.swaps(CANDIDATES), self.downstream, INSTANCES)

        return twin_check(models["trained"], lambda: models["twin"], meter)
