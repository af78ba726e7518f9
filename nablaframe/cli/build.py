"""`nablaframe build`."""

import argparse
import atexit
import gc
import json
import sys
from dataclasses import asdict
from pathlib import Path

_LISTED = 40


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", nargs="?", default=".", type=Path, metavar="DIR", help="the report folder")
    parser.add_argument("--out", type=Path, help="where the pages go (default: DIR/dist)")
    parser.add_argument("--strict", action="store_true", help="treat a number typed by hand as an error")
    parser.add_argument("--tex", action="store_true", help="also write the values and tables for LaTeX")
    parser.add_argument("--with-evidence", action="store_true", help="add the whole release and its scripts")
    parser.add_argument("--anonymous", action="store_true", help="leave out authors and commits, and write a ZIP")
    parser.add_argument("--json", action="store_true", help="print the pages, evidence and notes as JSON")


def run(args: argparse.Namespace) -> int:
    # A build makes little garbage. Searching for it, as it runs and at exit, would take a tenth of the time.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)

    from nablaframe.evidence.layout import is_bookkeeping, shown
    from nablaframe.publish.anonymous import ARCHIVE
    from nablaframe.publish.build import Options, build

    out = args.out or args.report / "dist"
    site = build(args.report, out, Options(args.strict, args.tex, args.with_evidence, args.anonymous))
    if args.json:
        notes = [asdict(note) for note in site.notes]
        told = {"release": site.release.id, "pages": site.pages, "published": [*site.published], "notes": notes}
        print(json.dumps(told, indent=2))
        return 0
    for note in site.notes:
        print(note, file=sys.stderr)
    evidence = sorted(name for name in site.published if not is_bookkeeping(name))
    for name in evidence[:_LISTED]:
        print(f"published {shown(name)}")
    if len(evidence) > _LISTED:
        print(f"published {len(evidence) - _LISTED:,} more, which --json lists")
    if len(evidence) < len(site.published):
        print("published their provenance, with the text of their scripts")
    has_tables = args.tex and any(name.startswith("tables/") for name in site.files)
    written = [*site.pages, *["values.tex"] * args.tex, *["tables"] * has_tables, *[ARCHIVE] * args.anonymous]
    print(f"Built {', '.join(str(out / name) for name in written)} from release {site.release.id}")
    return 0
