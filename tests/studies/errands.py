"""Tiny jobs for the cluster's tests, and a client that runs one step of them: `errands.py ADDRESS SIGNALS STEP`."""

import os
import sys
import time
from functools import partial
from pathlib import Path

from nablaframe import evidence_folder, record_folder
from nablaframe.errors import UserError
from nablaframe.studies.pipeline.steps import Step, bring_up_to_date


def add_run(seed, signals):
    """It tells the test which worker has it, and waits for leave to go on."""
    with (signals / f"started-{seed}").open("a") as file:
        print(os.getppid(), os.getpid(), file=file)
    while not (signals / f"go-{seed}").exists():
        time.sleep(0.1)
    from nablaframe.training.trainer import train
    from nablaframe.zoo import load_task

    name, file = f"runs/counting/seed-{seed}", evidence_folder() / "counting.py"
    folder = evidence_folder().parent / name
    train(load_task(str(file)), seed, folder, 30)
    record_folder(name, {each: (folder / each).read_bytes() for each in ("run.json", "model.safetensors")}, inputs=file)


def replace_files():
    record_folder("pair", {"kept.txt": (evidence_folder() / "pair" / "dropped.txt").read_bytes()})


def fail():
    record_folder("half", {"half.txt": b""})
    raise UserError.at("job", "it broke.")


def crash():
    return 1 / 0


def die():
    os._exit(9)


def main(address, signals, name):
    from nablaframe.studies.pipeline.cluster import cluster

    def runs():
        missing = [seed for seed in range(2) if not (evidence_folder() / f"runs/counting/seed-{seed}").exists()]
        return {f"seed {seed}": partial(add_run, seed, Path(signals)) for seed in missing}

    def mishaps():
        return {job.__name__: job for job in (replace_files, fail, crash, die)}

    try:
        with cluster(address) as executor:
            bring_up_to_date([Step("runs", (), runs), Step("mishaps", (), mishaps)], [name], executor)
    except UserError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    import errands

    errands.main(*sys.argv[1:])
