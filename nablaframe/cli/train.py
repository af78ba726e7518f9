import argparse
from functools import partial
from pathlib import Path


def natural(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 2^31 - 1")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="induction, two-hop, modular-addition, a .py or a text file")
    parser.add_argument("--seed", type=natural, required=True, metavar="N")
    parser.add_argument("--steps", type=natural, metavar="N", help="stop early, on the same schedule")
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run's folder (default: runs/TASK/seed-N)")
    parser.add_argument(
        "--trace",
        nargs="*",
        metavar="HOOK",
        help="record these hook points at each checkpoint, in RUN/trace (default: attention patterns and logits)",
    )


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread

    use_one_thread()
    from nablaframe.training.tracing import trace_checkpoints
    from nablaframe.training.trainer import train
    from nablaframe.zoo import load_task

    task = load_task(args.task)
    folder = args.out or Path("runs", task.name, f"seed-{args.seed}")
    tracer = None if args.trace is None else partial(trace_checkpoints, task=task, hooks=args.trace)
    state = train(task, args.seed, folder, args.steps, tracer)
    print(f"{folder}: step {state.step}, state hash {state.hash()}")
    return 0
