import argparse
import dataclasses
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from nablaframe.cli.train import natural

if TYPE_CHECKING:
    from nablaframe.meters.ledger import Ledger

STRETCH = 250
GROUPS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN")
    add("--task", metavar="FILE", help="the task's .py file, if it is not in the zoo")
    add(
        "--from",
        type=natural,
        dest="start",
        metavar="STEP",
        help=f"the stretch's start (default: {STRETCH} steps long)",
    )
    add("--to", type=natural, dest="stop", metavar="STEP", help="its end (default: the run's last step)")
    add(
        "--groups",
        type=natural,
        metavar="N",
        help=f"parts to leave out in turn (default: {GROUPS}; 0 leaves nothing out)",
    )
    add("--nulls", type=natural, default=3, metavar="N", help="replacements of each by fresh batches (default: 3)")
    add("--meter", default="loss", metavar="NAME", help="loss (default), accuracy, probe:VARIABLE, or two-hop's swap")
    add("--read-at", type=natural, metavar="STEP", help="the step at which every arm is read (default: --to)")
    add("--record", metavar="NAME", help="also store the result as evidence/NAME/ledger.json")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread

    use_one_thread()
    from nablaframe import record_folder
    from nablaframe.meters.ledger import ledger
    from nablaframe.meters.named import named_meter
    from nablaframe.model.storage import json_bytes
    from nablaframe.training.replay import task_of
    from nablaframe.training.run import Run
    from nablaframe.zoo import load_task

    task = task_of(Run(args.folder), load_task(args.task) if args.task else None)
    stop = Run(args.folder).description()["step"] if args.stop is None else args.stop
    stretch = range(max(0, stop - STRETCH) if args.start is None else args.start, stop)
    groups = min(GROUPS, len(stretch)) if args.groups is None else args.groups
    meter = named_meter(args.meter, task)
    found = ledger(args.folder, meter, stretch, groups, args.nulls, read_at=args.read_at, task=task)
    result = {"meter": args.meter, **dataclasses.asdict(found)}
    print(json.dumps(result) if args.json else _table(found, args.meter))
    if args.record:
        inputs = [path.resolve() for path in (args.folder / "run.json", Path(args.task or "")) if path.is_file()]
        settings = {"from": stretch.start, "to": stop, "groups": groups, "nulls": args.nulls, "read-at": found.read_at}
        command = _command(args, settings)
        record_folder(args.record, {"ledger.json": json_bytes(result)}, command=command, inputs=inputs)
    return 0


def _command(args: argparse.Namespace, settings: dict[str, int]) -> str:
    """With every default spelled out, and no path of this machine."""
    from nablaframe.evidence.layout import find_report, portable

    def place(path: Path | str) -> str:
        return portable(find_report(), Path(path).resolve())

    words = [place(args.folder), "--meter", args.meter]
    words += ["--task", place(args.task)] if args.task and Path(args.task).is_file() else []
    words += [word for name, value in settings.items() for word in (f"--{name}", str(value))]
    return shlex.join(["nablaframe", "ledger", *words])


def _table(found: "Ledger", meter: str) -> str:
    base = found.baseline.reading
    lines = [
        f"Baseline at step {found.read_at}: {meter} {base:.4g}, state hash {found.baseline.state_hash}",
        "It is the run, bit for bit." if found.is_the_run else "It has the run's recipe and seed, but not its bits.",
        f"Nothing left out: state hash {found.nothing_left_out.state_hash}",
    ]
    if found.groups:
        lines += [
            "",
            f"Change in {meter}:",
            f"{'Batches':>15}{'Left out':>12}{'Delay alone':>13}   Replaced by fresh ones",
        ]
    for group in found.groups:
        batches, nulls = (
            f"{group.start}-{group.stop - 1}",
            "".join(f"{arm.reading - base:>+12.3g}" for arm in group.fresh),
        )
        lines.append(f"{batches:>15}{group.left_out.reading - base:>+12.3g}{group.delayed - base:>+13.3g}{nulls}")
    return "\n".join(lines)
