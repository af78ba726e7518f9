"""Result 1, bars 1 to 3: two-hop's carry and hop on each seed and its twin, plain and frozen; and their names."""

from dataclasses import asdict

from nablaframe.meters.naming import name_units
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.planted import ANSWER, Route, intermediate, name_and_steer, name_in_saes, samples
from nablaframe.studies.pipeline.shelf import ROLES, Subject

TASK = "two-hop"
EARLY, LATE = intermediate(1), intermediate(2)
ROUTES = Route("carry", EARLY, LATE), Route("hop", LATE, ANSWER)

catalog = Catalog()
carry_bar, frozen_bar, hop_bar = (catalog.bar(name) for name in ("twin_carry", "twin_carry_frozen", "twin_hop"))
edges, rates, names, tokens, verdicts = [], [], [], [], []
bars: dict[str, list[dict[str, int]]] = {"twin_carry": [], "twin_carry_frozen": [], "twin_hop": []}
for seed in catalog.included(TASK):
    models, subjects = catalog.pair(TASK, seed), {role: Subject(TASK, seed, role) for role in ROLES}
    namings = {role: name_in_saes(catalog, subject, [EARLY, LATE, ANSWER]) for role, subject in subjects.items()}
    checks = {route.name: route.check(models, namings) for route in ROUTES}
    verdicts += [{"seed": seed, "edge": name, "verdict": check.verdict} for name, check in checks.items()]
    for role, subject in subjects.items():
        names += [name_and_steer(catalog, subject, place, namings[role][place]) for place in (EARLY, LATE)]
        (naming,) = name_units(models[role], samples(TASK, True), [subject.open(catalog, "transcoder", 0)])
        tokens.append({"seed": seed, "model": role, "named": naming.named("token(p)")})
        for name, check in checks.items():
            edge, key = getattr(check, role), {"seed": seed, "model": role, "edge": name}
            edges.append(key | asdict(edge))
            for between, pair in ("free", (edge.follows, edge.null)), ("frozen", (edge.frozen, edge.frozen_null)):
                rates += [
                    key | {"between": between, "edit": edit} | asdict(rate)
                    for edit, rate in zip(("swap", "null"), pair, strict=True)
                ]

    carry, hop = checks["carry"].twin, checks["hop"].twin
    steered = max(row.follows.rate for row in names if (row.seed, row.model) == (seed, "twin"))
    met = {
        "twin_carry": carry.excess >= carry_bar["excess"],
        "twin_carry_frozen": carry.frozen.rate >= frozen_bar["share"] * carry.follows.rate,
        "twin_hop": abs(hop.excess) <= hop_bar["margin"] and steered <= hop_bar["follows"],
    }
    for name, judged in bars.items():
        judged.append({"seed": seed, "met": met[name]})

result = {"edges": edges, "rates": rates, "verdicts": verdicts, "names": names, "transcoder": tokens, "bars": bars}
catalog.record("results/edges.json", result, list(bars), "feasibility")
