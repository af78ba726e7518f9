"""Gates G4.1 and G7.1: each specimen learned its task, its twin and controls didn't, and a run of each task replays."""

from nablaframe.meters.behaviour import accuracy, control_accuracy
from nablaframe.meters.frequencies import cosine_fit, key_frequencies
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import Check, at_least, at_most
from nablaframe.studies.pipeline.timeline import ACCURACY_WINDOWS, RATE_WINDOWS
from nablaframe.zoo import induction, load_task, modular_addition, two_hop

ANSWERS = {"induction": induction.VOCABULARY, "two-hop": two_hop.ENTITIES, "modular-addition": modular_addition.MODULUS}

catalog = Catalog()


def learned(name: str, bar: dict[str, float]) -> list[Check]:
    task, models = load_task(name), catalog.pair(name, catalog.specimen(name))
    replay, guess = catalog.data(f"replays/{name}/replay.json"), bar["times_chance"] / ANSWERS[name]
    control = control_accuracy(models["trained"], task, ACCURACY_WINDOWS)
    assert control is not None
    identical = replay["step"] if replay["agrees"] and replay["compared"] == "hashes" else 0
    return [
        at_least(f"{name}: held-out accuracy", accuracy(models["trained"], task, ACCURACY_WINDOWS), bar["accuracy"]),
        at_most(f"{name}: the twin's accuracy", accuracy(models["twin"], task, ACCURACY_WINDOWS), guess),
        at_most(f"{name}: accuracy on the control", control, guess),
        at_least(
            f"{name}: steps of seed {replay['seed']} replayed to the same hash", identical, task.recipe.steps, "count"
        ),
    ]


catalog.record_gate(
    "g4_1", [check for name in ("induction", "two-hop") for check in learned(name, catalog.bar("g4_1"))]
)

bar, windows = catalog.bar("g7_1"), modular_addition.TASK.windows("score", RATE_WINDOWS)
spectra = {}
for kind, model in catalog.pair("modular-addition", catalog.specimen("modular-addition")).items():
    frequencies = key_frequencies(model, bar["energy"])
    spectra[kind] = frequencies, cosine_fit(model, windows, frequencies)
frequencies, fit = spectra["trained"]
catalog.record_gate(
    "g7_1",
    [
        *learned("modular-addition", bar),
        at_most("frequencies that hold most of the embedding's energy", len(frequencies), bar["frequencies"], "count"),
        at_least("share of the logits' variance that their cosines fit", fit, bar["r_squared"]),
    ],
    frequencies=frequencies,
    twin={"frequencies": len(spectra["twin"][0]), "r_squared": spectra["twin"][1]},
)
