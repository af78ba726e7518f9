import argparse
import dataclasses
import json
from pathlib import Path

from nablaframe.cli.train import natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("--task", metavar="FILE", help="the task's .py or text file, if it is not in the zoo")
    parser.add_argument("--steps", type=natural, metavar="N", help="compare only the checkpoints up to this step")
    parser.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread

    use_one_thread()
    from nablaframe.training.replay import replay
    from nablaframe.zoo import load_task

    outcome = replay(args.folder, load_task(args.task) if args.task else None, args.steps)
    print(json.dumps(dataclasses.asdict(outcome)) if args.json else f"{args.folder}: {outcome.message}")
    return 0 if outcome.agrees else 1
