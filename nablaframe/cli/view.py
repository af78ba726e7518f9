import argparse
from pathlib import Path

from nablaframe.cli.train import natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a folder that `nablaframe train` wrote")
    parser.add_argument("--task", metavar="FILE", help="the task's .py or text file, if it is not in the zoo")
    parser.add_argument("--out", type=Path, help="where the page goes (default: dist/TASK-seed-N)")
    parser.add_argument(
        "--sae-steps", type=natural, default=500, metavar="N", help="training steps for each SAE (default: 500)"
    )


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread

    use_one_thread()
    from nablaframe.errors import UserError
    from nablaframe.training.replay import task_of
    from nablaframe.training.run import Run
    from nablaframe.viewer.report import view
    from nablaframe.zoo import load_task

    if not args.sae_steps:
        raise UserError.at("--sae-steps", "an SAE needs at least one step.")
    folder = Run(args.folder)
    task = task_of(folder, load_task(args.task) if args.task else None)
    out = args.out or Path("dist", f"{task.name}-seed-{folder.description()['seed']}")
    print(f"Built {view(folder, task, out, args.sae_steps)}")
    return 0
