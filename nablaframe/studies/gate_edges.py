"""Gates G6.3 and G6.4: the specimens' computed edges beside null, frozen pass and twin; and their latents opened up."""

from dataclasses import asdict

import numpy as np

from nablaframe.dictionaries import Dictionary
from nablaframe.meters.edges import downstream_sets, where_active
from nablaframe.meters.naming import Sets
from nablaframe.meters.opening import open_up
from nablaframe.meters.steering import Bench
from nablaframe.model import Model
from nablaframe.studies.pipeline import planted
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_least, at_most
from nablaframe.studies.pipeline.planted import Route, intermediate, name_in_saes
from nablaframe.studies.pipeline.shelf import carry_blocks, specimens

OPENED = 128  # Latents, one in each window.


def inputs_needed(model: Model, route: Route, upstream: Dictionary, to: Dictionary, sets: Sets) -> list[float]:
    """The quartiles, for the most active latent of each window's downstream set."""
    swaps = where_active(model, sets, route.upstream.swaps(planted.CANDIDATES), route.downstream, OPENED)
    codes = to.encode(Bench(model, swaps).read(to.site.reads, swaps.read_at))
    latents = (codes * downstream_sets(sets, swaps, route.downstream)[0]).argmax(1)
    opened = open_up(model, swaps.tokens, upstream, to, swaps.read_at, latents, catalog.bar("g6_4")["within"])
    return list(np.percentile(opened.inputs, [25, 50, 75], method="higher"))


catalog = Catalog()
routes = {
    "induction": [Route("copy", planted.SOURCE_TOKEN, planted.COPIED_TOKEN)],
    "two-hop": [
        Route("carry", *map(intermediate, carry_blocks(catalog))),
        Route("hop", intermediate(catalog.specimen_block()), planted.ANSWER),
    ],
}
bar, edges, edge_checks, openings, opening_checks = catalog.bar("g6_3"), [], [], [], []
for task, own in routes.items():
    subjects, models = specimens(catalog, task), catalog.pair(task, catalog.specimen(task))
    places = list(dict.fromkeys(end for route in own for end in (route.upstream, route.to)))
    namings = {subject.role: name_in_saes(catalog, subject, places) for subject in subjects}
    for route in own:
        check = route.check(models, namings)
        for subject in subjects:
            key = {"task": task, "seed": subject.seed, "model": subject.role, "edge": route.name}
            key |= {"from_block": route.upstream.block, "to_block": route.to.block}
            edges.append(key | asdict(getattr(check, subject.role)))
            upstream, to = (subject.open(catalog, "sae", end.block) for end in (route.upstream, route.to))
            sets = namings[subject.role][route.to].sets(route.to.variable)
            low, median, high = inputs_needed(models[subject.role], route, upstream, to, sets)
            openings.append(key | {"median": median, "low": low, "high": high, "latents": OPENED})
            if subject.role == "trained":
                opening_checks.append(
                    at_most(f"{route.name}: median inputs", median, catalog.bar("g6_4")["inputs"][route.name], "count")
                )
        if route.downstream == "answer":
            edge_checks += [
                at_least(f"{route.name}: follows", check.trained.follows.rate, bar["follows"]),
                at_most(f"{route.name}: null follows", check.trained.null.rate, bar["null"]),
                at_most(f"{route.name}: follows when frozen", check.trained.frozen.rate, bar["frozen"]),
                at_most(f"{route.name}: the twin's excess over its null", check.twin.excess, bar["twin_excess"]),
            ]

catalog.record_gate("g6_3", edge_checks, edges=edges)
catalog.record_gate("g6_4", opening_checks, openings=openings)
