"""All three checks on one model, as `nablaframe check` runs them. The result is plain data, with a verdict for each."""

import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nablaframe import dictionaries
from nablaframe.checks.donor import DonorCheck, donor_check
from nablaframe.checks.latents import POOR, latent_experiment, train_saes, unexplained
from nablaframe.checks.plan import Plan
from nablaframe.checks.removal import RemovalCheck, removal_check
from nablaframe.checks.twin import TwinCheck
from nablaframe.checks.variables import LABEL, Variable
from nablaframe.dictionaries import Dictionary
from nablaframe.meters.class_means import mean_swap
from nablaframe.meters.edges import Edge, NeverActive, measure_edge, prefers_new
from nablaframe.meters.naming import name_units
from nablaframe.meters.rates import Rate
from nablaframe.meters.steering import Bench, best_of_both, edit_units, to_means
from nablaframe.meters.units import Neurons
from nablaframe.model import Model, run
from nablaframe.model.interface import mlp_output, neurons_of

Row = dict[str, Any]

MEANINGS = {
    ("twin", "twin too"): "An untrained network beats this null, so beating it shows nothing learned.",
    ("twin", "learned"): "The model beats the null, and its untrained twin does not.",
    ("twin", "inconclusive"): "The twin does not beat the null, but the model does not clearly do better.",
    ("removal", "cheaper than random"): "Removing them costs less than every random removal of the same mass.",
    ("removal", "costlier than random"): "Removing them costs more than every random removal of the same mass.",
    ("removal", "inconclusive"): "Removing them costs as much as some random removals of the same mass.",
    ("removal", "not applicable"): "They are all zero already, so there is nothing to remove.",
    ("donor", "past the donor"): "An edit of neurons moves more answers than the MLP's own output ever does.",
    ("donor", "within the donor"): "No edit of neurons moves clearly more answers than the MLP's own output does.",
    ("donor", "inconclusive"): "Neither the MLP's own output nor an edit of its neurons moves the answer.",
}
NO_ANSWERS = "The prompts have no answers to follow."
NO_NEURONS = "A block has no plain MLP whose neurons could be edited."
UNABLE = "The unedited model prefers the right answer no more often than chance."


@dataclass
class Role:
    """The twin check's measurements on the model or on its twin."""

    edges: dict[str, Edge] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)
    """Why an edge could not be measured."""
    saes: list[Row] = field(default_factory=list)


def run_checks(plan: Plan) -> Row:
    """The twin is made only once the model has been dropped."""
    _say(f"Loading {plan.source.identity.name}")
    model, swapped = plan.source.model(), plan.swapped
    ability = _ability(model, swapped) if isinstance(swapped, Variable) and plan.answered else None
    obstacles = {"carry": swapped, "answer": swapped} if isinstance(swapped, str) else {}
    if not obstacles and (not ability or ability["prefers"].low <= 0.5):
        obstacles["answer"] = UNABLE if ability else NO_ANSWERS
    edges = [edge for edge in ("carry", "answer") if edge not in obstacles]

    roles = {"trained": _role(plan, model, "trained", plan.options.saes, edges)}
    calibration, windows = (plan.text.windows[part][: plan.windows] for part in ("fit", "score"))
    removal, dense = None, [block for block in range(model.config.layers) if neurons_of(block) in model.hook_points(1)]
    if len(dense) == model.config.layers:
        _say("Removal check")
        removal = removal_check(model, calibration, windows, plan.positions, start_token=bool(plan.text.first))
    steered = {block: each for block, each in plan.steered.items() if each and block in dense and "answer" in edges}
    donors = {block: _donor(model, block, variable) for block, variable in steered.items()}
    del model
    if edges:
        _say("Making the twin")
        twin = plan.twin.model() if plan.twin else plan.source.twin(plan.seed)
        roles["twin"] = _role(plan, twin, "twin", plan.options.twin_saes, edges)

    saes = [row for role in roles.values() for row in role.saes]
    return {
        "model": asdict(plan.source.identity),
        "twin": {"folder": asdict(plan.twin.identity)} if plan.twin else {"seed": plan.seed},
        "variable": "the label" if plan.options.prompts else "the current token",
        "sites": [row["hook"] for row in saes[:2]] or list(plan.sites),
        "ability": ability and {name: asdict(rate) for name, rate in ability.items()},
        "verdicts": _verdicts(plan, obstacles, roles, removal, donors),
        "saes": saes,
        "edges": [
            {"edge": name, "model": role, **asdict(found.edges[name])}
            for name in edges
            for role, found in roles.items()
            if name in found.edges
        ],
        "removal": removal and {"tokens": len(windows) * len(plan.positions), **asdict(removal)},
        "mlps": [
            {"block": block, "variable": steered[block].name}
            | {key: value for key, value in asdict(check).items() if key != "edits"}
            for block, check in donors.items()
        ],
        "curves": [
            {"block": block, "k": k, **asdict(outcome)}
            for block, check in donors.items()
            for k, outcome in check.edits.items()
        ],
    }


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _ability(model: Model, variable: Variable) -> dict[str, Rate]:
    """How often the unedited model prefers the right answer to the swap's, and how often to every other token."""
    swaps = variable.swaps
    logits = run(model, swaps.tokens, at=swaps.read_at[:, None])["logits"][:, 0]
    return {"prefers": Rate.of(~prefers_new(swaps, logits)), "predicts": Rate.of(logits.argmax(1) == swaps.old_answer)}


def _role(plan: Plan, model: Model, role: str, folders: tuple[Path, ...], edges: list[str]) -> Role:
    found, swapped, (edit, read) = Role(), plan.swapped, plan.sites
    if isinstance(swapped, str):
        return found
    _say(f"Twin check: the {role} model")
    saes: list[Dictionary] = [dictionaries.load(folder, model) for folder in folders]
    if plan.options.dictionaries:
        saes = train_saes(model, plan.text, plan.sites, plan.options.dictionaries)
    found.saes = [{"model": role, "hook": sae.site.reads, "fvu": unexplained(model, plan.text, sae)} for sae in saes]
    if poor := [row for row in found.saes if not row["fvu"] <= POOR]:
        why = (
            f"The {role} model's SAE at {poor[0]['hook']} leaves {poor[0]['fvu']:.0%} of the variance unexplained, and "
            f"the limit is {POOR:.0%}. Was it trained on another site or model, on centred weights, or too briefly?"
        )
        found.lacking = dict.fromkeys(edges, why)
        return found
    for edge in edges:
        variable = swapped if edge == "answer" else swapped.in_place()
        try:
            if saes:
                experiment = latent_experiment(model, saes, variable, edge == "answer")
            else:
                reads = "logits" if edge == "answer" else read
                experiment = mean_swap(model, variable.samples["fit"], LABEL, variable.swaps, edit, reads)
            found.edges[edge] = measure_edge(model, experiment)
        except NeverActive:
            found.lacking[edge] = f"The {role} model's later SAE has no latent that is active with {swapped.name}."
    return found


def _donor(model: Model, block: int, variable: Variable) -> DonorCheck[int]:
    """Edits of the best 1, 4, 16… neurons for both values, and of all."""
    _say(f"Donor check: the MLP of block {block}")
    (naming,) = name_units(model, variable.samples, [Neurons(block)])
    sets, swaps, bench = naming.sets(LABEL), variable.swaps, Bench(model, variable.swaps)
    codes = bench.codes(sets.units)
    counts = np.unique(np.minimum(4 ** np.arange(12), codes.shape[1])).tolist()
    changes = ((k, to_means(sets, swaps, codes, best_of_both(sets, swaps, k))) for k in counts)
    edits = {k: [edit_units(sets.units, swaps, change)] for k, change in changes}
    return donor_check(bench, mlp_output(block), variable.samples["fit"], LABEL, edits, matched=variable.matched)


def _verdicts(
    plan: Plan,
    obstacles: dict[str, str],
    roles: dict[str, Role],
    removal: RemovalCheck | None,
    donors: dict[int, DonorCheck[int]],
) -> list[Row]:
    def row(check: str, of: str, subject: str, verdict: str, why: str = "") -> Row:
        return {
            "check": check,
            "of": of,
            "subject": subject,
            "verdict": verdict,
            "why": why or MEANINGS[check, verdict],
        }

    subjects = {"carry": "the current token, at a later site", "answer": "the token that is copied"}
    if plan.options.prompts:
        subjects = {"carry": "the label, at a later site", "answer": "the label's answer"}
    rows = []
    for edge, subject in subjects.items():
        if edge in obstacles:
            rows.append(row("twin", edge, subject, "not applicable", obstacles[edge]))
        elif lacking := [role.lacking[edge] for role in roles.values() if edge in role.lacking]:
            rows.append(row("twin", edge, subject, "inconclusive", lacking[0]))
        else:
            rows.append(row("twin", edge, subject, TwinCheck.of(*(r.edges[edge] for r in roles.values())).verdict))
    verdict, why = (removal.verdict, "") if removal else ("not applicable", NO_NEURONS)
    rows.append(row("removal", "weak", "weak activations", verdict, why))
    for block in plan.steered:
        obstacle = "not applicable", obstacles.get("answer", NO_NEURONS)
        outcome = (donors[block].verdict, "") if block in donors else obstacle
        rows.append(row("donor", f"block {block}", f"the MLP of block {block}", *outcome))
    return rows
