"""`nablaframe lab`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

_ACTIONS = {
    "toy": "compute the hand-designed examples, and hold them against the algebra (prints JSON)",
    "download": "fetch the six files of Pythia-14M that the phases use",
    "discover": "run the discovery pairs, and select three units",
    "reveal": "save your predictions, then run the held-out pairs",
    "challenge": "save your predictions, then run two contexts of your own",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    _, download, discover, reveal, challenge = (
        actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for name, summary in _ACTIONS.items()
    )

    def path(action: argparse.ArgumentParser, flag: str, kind: str, text: str) -> None:
        action.add_argument(flag, type=Path, required=True, metavar=kind, help=text)

    for action in (download, discover):
        path(action, "--artifacts", "DIR", "the model's folder; if it is missing or empty, the model is downloaded")
        action.add_argument("--revision", help="a commit, branch or tag in place of the lab's pinned commit")
    download.add_argument("--dry-run", action="store_true", help="list the files and their sizes, and fetch nothing")
    path(discover, "--structural-predictions", "FILE", "what you expect of blocks 0 and 2, as text")
    for action in (reveal, challenge):
        path(action, "--artifacts", "DIR", "the model's folder, as it was at discovery")
        path(action, "--discovery", "DIR", "the output of `discover`")
        path(action, "--predictions", "FILE", "your filled-in copy of predictions-template.json")
    path(challenge, "--contexts", "FILE", "a JSON array of two strings; the contrast is the first less the second")
    reveal.set_defaults(contexts=None)
    for action in (discover, reveal, challenge):
        path(action, "--output", "DIR", "a new or empty folder for the results")
        action.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> int:
    if args.action == "toy":
        from nablaframe.lab.answers import toy_report

        report = toy_report()
        print(json.dumps(report, indent=1))
        return 0 if report["passed"] else 1

    from nablaframe.lab import phases

    if args.action == "download":
        from nablaframe.lab.download import plan

        print(plan(args.revision) if args.dry_run else f"{phases.obtain(args.artifacts, args.revision, _say)}.")
        return 0
    if args.action == "discover":
        summary = phases.discover(args.artifacts, args.revision, args.structural_predictions, args.output, _say)
    else:
        summary = phases.evaluate(args.artifacts, args.discovery, args.predictions, args.contexts, args.output, _say)
    print(json.dumps(summary, indent=1) if args.json else _described(summary, args.output))
    if not summary["passed"]:
        _say(f"{args.output}: a structural check failed. Find its cause before you interpret the activations.")
    return 0 if summary["passed"] else 1


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _described(summary: dict[str, Any], output: Path) -> str:
    lines = [f"{'':6} {'error':>8} {'allowed':>8}"]
    for check in summary["checks"]:
        verdict = "ok" if check["passed"] else "FAILED"
        lines.append(f"{verdict:6} {check['error']:8.2g} {check['tolerance']:8.2g}  {check['what']}")
    largest = summary["largest_difference_between_prompts"]
    lines += ["", f"Block {summary['block']} at the last token, where the prompts differ by up to {largest:.3g}:"]
    lines.append(f"{'unit':>4}  {'':9} {'first':>9} {'second':>9} {'difference':>11}")
    rows = summary["contrasts"]
    for row in rows:
        line = f"{row['unit']:4}  {row['pair']:9} {row['first']:9.4f} {row['second']:9.4f} {row['difference']:+11.3g}"
        if "predicted" in row:
            line += f"  predicted {row['predicted']:2}: {'held' if row['as_predicted'] else 'missed'}"
        lines.append(line)
    if summary["phase"] != "discover":
        held = sum(row["as_predicted"] for row in rows)
        lines += ["", f"{held} of {len(rows)} directions were as predicted. All of it is in {output}."]
    elif summary["passed"]:
        lines += ["", f"Next, fill in a copy of {output / 'predictions-template.json'} for `nablaframe lab reveal`."]
    return "\n".join(lines)
