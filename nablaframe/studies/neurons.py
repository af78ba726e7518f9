"""One real neuron of each task for the figure of the four removals, with cases to hold its arithmetic against."""

from itertools import product

import numpy as np

from nablaframe.checks.removal import calibrate
from nablaframe.model import run
from nablaframe.model.interface import Floats, neurons_of
from nablaframe.randomness import stream
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.zoo import load_task

ACTIVATIONS, DRAWS = 240, 8

catalog = Catalog()
tensors: dict[str, Floats] = {"draws": stream("figure draws").random_sample((DRAWS, ACTIVATIONS)).astype(np.float32)}
neurons, cases = [], []
for name in catalog.bar("selection")["accuracy"]:
    task, seed = load_task(name), catalog.specimen(name)
    block = task.model.layers - 1
    tokens = task.windows("score", ACTIVATIONS)[:, :-1]
    found = run(catalog.model(name, seed), tokens, read=[neurons_of(block)], at=task.positions[-1])[neurons_of(block)][
        :, 0
    ]
    # A typical neuron of the last block: the median by weak share of mass.
    neuron = int(np.argsort(calibrate(found, 75).share)[task.model.neurons // 2])
    tensors[name] = found[:, neuron]
    neurons.append({"task": name, "seed": seed, "block": block, "neuron": neuron})
    size = np.abs(found[:, neuron]).astype(np.float64)
    for percentile, draw in product((25, 75, 95), (1, 2)):
        cuts, uniform = calibrate(size[:, None], percentile), tensors["draws"][draw - 1]
        zeroed = {
            "weak": size < cuts.weak,
            "strongest": size > cuts.strongest,
            "count": uniform < percentile / 100,
            "mass": uniform < cuts.share,
        }
        cases += [
            {
                "state": {"neuron": name, "removal": removal, "percentile": str(percentile), "draw": str(draw)},
                "shows": {"count": mask.mean(), "mass": size[mask].sum() / size.sum()},
            }
            for removal, mask in zeroed.items()
        ]

catalog.record("results/neurons.safetensors", tensors)
catalog.record("results/neurons.json", {"neurons": neurons, "cases": cases})
