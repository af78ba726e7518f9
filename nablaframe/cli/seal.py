"""`nablaframe seal`."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from nablaframe.evidence.layout import TAGS, shown


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", nargs="?", default=".", type=Path, metavar="DIR", help="the report folder")
    parser.add_argument(
        "--tag",
        nargs=2,
        action="append",
        default=[],
        metavar=("TAG", "FILE"),
        help=f"tag a file or folder that was dropped into evidence/ ({', '.join(TAGS)})",
    )
    parser.add_argument("--json", action="store_true", help="print the id and what changed as JSON")


def run(args: argparse.Namespace) -> int:
    from nablaframe.evidence.sealing import seal, tag_files

    for tag, file in args.tag:
        tag_files(args.report, tag, file)
    sealed = seal(args.report)
    if args.json:
        print(json.dumps(asdict(sealed), indent=2))
        return 0
    for verb, names in (("added", sealed.added), ("changed", sealed.changed), ("removed", sealed.removed)):
        for name in names[:20]:
            print(f"{verb:8}{shown(name)}")
        if len(names) > 20:
            print(f"{verb:8}{len(names) - 20:,} more")
    print(f"Sealed {sealed.files:,} file{'s' * (sealed.files != 1)} as release {sealed.id}")
    return 0
