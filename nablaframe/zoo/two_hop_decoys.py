"""Two-hop with decoys: the six facts always form three separate chains, so only the query tells which end is meant."""

from dataclasses import replace

from nablaframe.model.interface import Ints
from nablaframe.randomness import Random
from nablaframe.zoo import two_hop
from nablaframe.zoo.task import shuffled


def sample(random: Random, count: int) -> Ints:
    chains = shuffled(random, count, two_hop.ENTITIES)[:, :9].reshape(count, 3, 3)
    return two_hop.lay_out(random, chains[:, :, :2].reshape(count, -1), chains[:, :, 1:].reshape(count, -1))


TASK = replace(two_hop.TASK, name="two-hop-decoys", sample=sample)
