"""The steps of the release that leave batches out of two-hop's training."""

from dataclasses import asdict

from nablaframe import evidence_folder, record_folder
from nablaframe.meters.ledger import ledger
from nablaframe.meters.named import WINDOWS, named_meter
from nablaframe.model.storage import json_bytes
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.dictionary_jobs import again, recorded
from nablaframe.studies.pipeline.steps import Jobs, Step, script
from nablaframe.zoo import load_task

ARMS = "ledger"
BARS = ("ledger_left_out", "ledger_needed")


def missing_arms() -> Jobs:
    return {} if recorded(ARMS) else {"ledger of two-hop": add_arms}


def add_arms() -> None:
    """One job, since arms compare only with a baseline from their own machine."""
    plan = Catalog().bar(BARS[0])
    run, meter = (
        evidence_folder() / run_name(plan["task"], plan["seed"]),
        named_meter(plan["meter"], load_task(plan["task"])),
    )
    stretch, cache = range(plan["start"], plan["stop"]), evidence_folder().parent / "runs" / "ledgers"
    found = ledger(run, meter, stretch, plan["groups"], plan["nulls"], cache=cache)
    files = {"arms.json": json_bytes({"windows": WINDOWS, **asdict(found)})}
    record_folder(ARMS, files, command=again(ARMS, "ledger_arms"), inputs=[run / "run.json"], bars=BARS)


STEPS = (Step("ledger_arms", ("runs",), missing_arms), script("ledger", "ledger_arms"))
