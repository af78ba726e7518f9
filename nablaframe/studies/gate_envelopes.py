"""Gate G6.5: a name starts to hold, in training, when a probe starts to read its variable."""

from nablaframe.meters.envelopes import Reading, envelope
from nablaframe.meters.rates import Rate
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_least, at_most
from nablaframe.studies.pipeline.shelf import FORMING, envelope_folder
from nablaframe.zoo.two_hop import ASK_AT

catalog = Catalog()
bar, checks, rows, curves = catalog.bar("g6_5"), [], [], []
for task in FORMING:
    found = catalog.data(f"{envelope_folder(task)}/readings.json")
    readings = [Reading(row["step"], row["f1"], Rate(**row["follows"])) for row in found["rows"]]
    probes = {
        checkpoint["step"]: probe["accuracy"]
        for checkpoint in catalog.timeline(task, found["seed"])
        for probe in checkpoint["probes"]
        if (probe["variable"], probe["block"], probe.get("position", ASK_AT))
        == (found["variable"], found["block"], ASK_AT)
    }
    held, read = envelope(readings, bar["envelope"]), [step for step, score in probes.items() if score >= bar["probe"]]
    what = f"{task}, {found['variable']} after block {found['block']}"
    checks += [
        at_least(f"{what}: the probe's best accuracy", max(probes.values()), bar["probe"]),
        at_least(f"{what}: checkpoints in the envelope", len(held), 1, "count"),
    ]
    if held and read:
        checks.append(
            at_most(f"{what}: steps between their starts", abs(held[0] - read[0]), bar["steps"][task], "count")
        )
    ends = {"first": min(held, default=None), "last": max(held, default=None), "probe_from": min(read, default=None)}
    rows.append({"task": task, **{key: found[key] for key in ("seed", "variable", "block")}, **ends})
    curves += [
        {"task": task, "step": each.step, "f1": each.f1, "follows": each.follows.rate, "probe": probes[each.step]}
        for each in readings
    ]

catalog.record_gate("g6_5", checks, envelopes=rows, curves=curves)
