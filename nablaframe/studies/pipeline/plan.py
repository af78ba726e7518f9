"""Everything that the release is made of, in an order in which it can be made."""

from collections.abc import Sequence
from concurrent.futures import Executor

from nablaframe import evidence_folder
from nablaframe.errors import UserError
from nablaframe.evidence import seal
from nablaframe.studies.pipeline import (
    dial_steps,
    dictionary_steps,
    ledger_steps,
    model_steps,
    more_seeds,
    reference_steps,
    viewer_steps,
)
from nablaframe.studies.pipeline.runs import missing_replays, missing_runs
from nablaframe.studies.pipeline.steps import Step, bring_up_to_date, script

STEPS = (
    Step("runs", (), missing_runs),
    script("selection", "runs"),
    Step("replays", ("selection",), missing_replays),
    script("windows"),
    script("lab"),
    script("removal", "selection"),
    script("neurons", "selection"),
    script("formation", "selection"),
    *more_seeds.STEPS,
    script("shortcut", "selection", "windows"),
    script("gate_training", "replays"),
    script("gate_patching", "selection"),
    script("gate_lenses", "selection"),
    script("gate_edits", "selection"),
    script("gate_crystals", "selection"),
    *dictionary_steps.STEPS,
    *viewer_steps.STEPS,
    script("crosscheck", "selection"),
    *model_steps.STEPS,
    *dial_steps.STEPS,
    *ledger_steps.STEPS,
    *reference_steps.STEPS,
    script("bars", "edges", "removal", "steering", "formation", "neuron_reuse", "tuned_neurons"),
)


def measure(names: Sequence[str], executor: Executor) -> tuple[int, str]:
    """Brings the named steps up to date and seals the release. Returns how many jobs ran, and the release's id."""
    if not (evidence_folder() / "bars" / "selection.json").is_file():
        remedy = "Run it in a checkout of Nablaframe. For a report of your own, run your scripts and `nablaframe seal`."
        raise UserError.at(evidence_folder(), "`measure` makes Nablaframe's own release, and this is not it.", remedy)
    jobs = bring_up_to_date(STEPS, names, executor)
    return jobs, seal(evidence_folder().parent).id
