import argparse
import dataclasses
import json
import sys
from pathlib import Path

ZOO = ("induction", "two-hop", "modular-addition")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="*", type=Path, metavar="RUN", help="default: each task of the zoo, with random weights"
    )
    parser.add_argument("--device", help="a JAX device to compare in place of PyTorch, such as gpu or tpu:1")
    parser.add_argument("--task", metavar="FILE", help="a task's file, for its runs or by itself")
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from nablaframe.crosscheck.comparison import Reference, untrained
    from nablaframe.crosscheck.lanes import JaxLane, other_lane
    from nablaframe.model import load
    from nablaframe.training.replay import task_of
    from nablaframe.training.run import Run
    from nablaframe.zoo import load_task

    given = load_task(args.task) if args.task else None
    if args.runs:
        subjects = [(str(folder), task_of(Run(folder), given), load(folder)) for folder in args.runs]
    else:
        tasks = [given] if given else map(load_task, ZOO)
        subjects = [(f"{task.name}, untrained", task, untrained(task)) for task in tasks]
    found = {}
    for name, task, model in subjects:
        other = other_lane(model, args.device)
        print(f"Comparing {name}", file=sys.stderr)
        found[name] = Reference(JaxLane.on("cpu", model), task).compare(other)
    against, agree = args.device or "PyTorch", all(each.met for rows in found.values() for each in rows)
    if args.json:
        print(json.dumps({"against": against, "agree": agree, "models": found}, default=dataclasses.asdict))
        return int(not agree)
    for name, rows in found.items():
        print(name)
        for row in rows:
            verdict = f"{'within' if row.met else 'BEYOND'} {row.bound:.0e}"
            print(f"  {row.what:12}{row.cases:4} cases, largest difference {row.largest:.1e}, {verdict}: {row.where}")
    print(f"JAX on the CPU and {against} {'agree' if agree else 'differ'}.")
    return int(not agree)
