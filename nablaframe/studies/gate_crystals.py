"""Gate G7.4: the last write of each specimen is a function of one planted variable. And when it becomes one."""

from dataclasses import dataclass

from nablaframe.meters.behaviour import predictions
from nablaframe.meters.crystallization import Form, crystallize, divergences, fourier, tables
from nablaframe.meters.formation import holds_from
from nablaframe.meters.frequencies import key_frequencies
from nablaframe.meters.induction_heads import changed_at
from nablaframe.meters.query_patch import other_subject, rewritten
from nablaframe.model.interface import Ints, attention_output, mlp_output
from nablaframe.randomness import stream
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_least, at_most
from nablaframe.studies.pipeline.timeline import ACCURACY_WINDOWS, RATE_WINDOWS
from nablaframe.zoo import Task, induction, modular_addition, two_hop

GENERALIZED = 0.9  # Held-out accuracy.

catalog = Catalog()
bar = catalog.bar("g7_4")


@dataclass(frozen=True)
class Case:
    task: Task
    hooks: list[str]
    right: Form
    wrong: list[Form]
    changed: Ints
    """Windows in which an input that the component reads was changed, and with it the right variable."""
    read_at: int


def induction_case() -> Case:
    period, position = catalog.bar("g4_2")["period"], catalog.bar("g4_2")["positions"][0]
    changed = changed_at(position, period, RATE_WINDOWS)[1]
    hooks = [attention_output(1), mlp_output(1)]
    return Case(induction.TASK, hooks, tables("token(p+1)"), [tables("token(p)")], changed, position + period - 1)


def two_hop_case() -> Case:
    windows = two_hop.TASK.windows("score", RATE_WINDOWS)
    changed = rewritten(windows, windows[:, two_hop.QUERY_AT], other_subject(windows))
    changed[:, two_hop.ANSWER_AT] = two_hop.object_of(changed, two_hop.intermediate(changed))
    hooks = [attention_output(3), mlp_output(3)]
    return Case(two_hop.TASK, hooks, tables("c"), [tables("a"), tables("b")], changed, two_hop.ASK_AT)


def modular_case() -> Case:
    task, modulus = modular_addition.TASK, modular_addition.MODULUS
    frequencies = key_frequencies(catalog.model(task.name, catalog.specimen(task.name)), catalog.bar("g7_1")["energy"])
    right, *wrong = (fourier(variable, frequencies, modulus) for variable in ("sum", "a", "b"))
    a, b = task.windows("score", RATE_WINDOWS).T[:2]
    changed = modular_addition.equations((a + stream("changed a").randint(1, modulus, len(a))) % modulus, b)
    return Case(task, [mlp_output(0)], right, wrong, changed, task.positions[0])


checks, rows = [], []
for case in (induction_case(), two_hop_case(), modular_case()):
    name, fitting = case.task.name, case.task.windows("fit", ACCURACY_WINDOWS)
    for kind, model in catalog.pair(name, catalog.specimen(name)).items():
        crystals = crystallize(model, case.task, case.hooks, [case.right, tables(), *case.wrong], fitting)
        right, mean, *wrong = divergences(model, crystals, case.task.windows("score", RATE_WINDOWS))
        rows.append({"task": name, "model": kind, "right": right, "mean": mean, "wrong": wrong})
        if kind == "twin":
            gap = max(abs(each - right) for each in wrong)
            checks.append(at_most(f"{name}: on the twin, wrong against right", gap, bar["twin_gap"], "nats"))
            continue
        own, keyed = (
            predictions(model, case.changed, case.read_at, edits) for edits in ([], crystals[0].edits(case.changed))
        )
        checks += [
            at_most(f"{name}: KL of the crystallization", right, bar["kl"], "nats"),
            at_least(f"{name}: KL of the mean ablation", mean, bar["wrong_kl"], "nats"),
            at_least(f"{name}: KL of the best wrong variable", min(wrong), bar["wrong_kl"], "nats"),
            at_least(f"{name}: agreement on changed inputs", (own == keyed).mean(), bar["agrees"]),
        ]
catalog.record_gate("g7_4", checks, rows=rows)

curves, onsets = [], []
for seed in catalog.included("modular-addition"):
    timeline = catalog.timeline("modular-addition", seed)
    steps = [each["step"] for each in timeline]
    is_sum = [each["write_as_sum"] <= bar["kl"] and each["write_as_mean"] >= bar["wrong_kl"] for each in timeline]
    generalizes = [each["accuracy"] >= GENERALIZED for each in timeline]
    # A weaker test, chosen after we saw the curves: the table wins back over half of the mean ablation's KL.
    mostly = [each["write_as_sum"] < each["write_as_mean"] / 2 for each in timeline]
    holds = {"write": is_sum, "write_mostly": mostly, "accuracy": generalizes}
    onsets.append({"seed": seed, **{name: holds_from(steps, held) for name, held in holds.items()}})
    curves += [{"seed": seed, **each} for each in timeline]
catalog.record("results/grokking.json", {"generalized": GENERALIZED, "onsets": onsets, "curves": curves})
