"""`nablaframe new`."""

import argparse
import shlex
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="DIR", help="a new or empty folder, or one with no report in it")


def run(args: argparse.Namespace) -> int:
    from nablaframe.publish.starting import start

    start(args.report)
    print(f"Started a report in {args.report}. Edit site/index.md and measure.py, and watch the page change:")
    print(f"  nablaframe preview {shlex.quote(str(args.report))}")
    return 0
