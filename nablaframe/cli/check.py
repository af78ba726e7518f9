"""`nablaframe check`."""

import argparse
import json
from pathlib import Path

from nablaframe.cli.train import natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("model", metavar="MODEL", help="a Hugging Face name, a local folder, or a run")
    add("--text", type=Path, metavar="FILE", help="UTF-8 text, of 15,000 words or more; a run of ours needs none")
    add("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder for the report")
    add("--instances", type=natural, metavar="N", help="the size of each check; time goes with it (default: 256)")
    add("--prompts", type=Path, metavar="FILE", help="your own variable: rows with a prompt, a label and an answer")
    add("--sites", nargs=2, metavar=("EDIT", "READ"), help="the twin check's hook points, or the blocks they follow")
    add("--mlps", type=natural, nargs="+", metavar="BLOCK", help="the donor check's MLPs")
    add(
        "--dictionaries",
        type=_steps,
        nargs="?",
        const=500,
        metavar="STEPS",
        help="train SAEs on both model and twin, and swap their latents (default: 500 steps)",
    )
    add("--saes", type=Path, nargs=2, metavar=("EDIT", "READ"), help="the model's SAELens folders")
    add("--twin-saes", type=Path, nargs=2, metavar=("EDIT", "READ"), help="the twin's")
    add("--twin", metavar="MODEL", help="your own untrained copy, such as the one that --twin-saes were trained on")
    add("--revision", help="a commit, branch or tag of a Hugging Face model")
    add("--device", help="such as cuda or cuda:1 (default: cpu)")
    add("--json", action="store_true", default=False, help="print the results as JSON")


def _steps(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of steps above 0")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from dataclasses import fields

    from nablaframe.checks.plan import Options
    from nablaframe.checkup.report import check

    given = {field.name: getattr(args, field.name) for field in fields(Options) if field.name in args}
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    results = check(Options(**given), args.out)
    if args.json:
        print(json.dumps(results, indent=1))
        return 0
    for row in results["verdicts"]:
        print(f"{row['check'].capitalize()} check, {row['subject']}: {row['verdict'].upper()}\n  {row['why']}")
    print(f"The report is {args.out / 'dist' / 'index.html'}")
    return 0
