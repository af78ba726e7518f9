"""`nablaframe diff`."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import strict_json
from nablaframe.evidence.layout import existing_report, printable

if TYPE_CHECKING:
    from nablaframe.evidence import Release


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a report folder, a git revision, or REVISION:PATH")
    parser.add_argument("new", nargs="?", default=".", metavar="NEW", help="the same (default: this folder)")
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")


def run(args: argparse.Namespace) -> int:
    from nablaframe.evidence.changes import compare, compare_decisions
    from nablaframe.publish import impact

    notes: list[str] = []
    # Revisions are looked up in the repository of the other side, if that is a folder.
    home = next((Path(side) for side in (args.new, args.old) if Path(side).is_dir()), Path())
    with tempfile.TemporaryDirectory(prefix="nablaframe-") as scratch:
        old = _open(args.old, home, Path(scratch, "old"), notes)
        new = _open(args.new, home, Path(scratch, "new"), notes)
        changes, decisions = compare(old, new), compare_decisions(old, new)
        affected = impact.affected(old, new, changes)
    sections: dict[str, Sequence[Any]] = {"changes": changes, "decisions": decisions, "affected": affected}
    differ = bool(changes or decisions)
    if args.json:
        lists = {key: [asdict(item) for item in items] for key, items in sections.items()}
        print(strict_json({"differ": differ, "old": old.id, "new": new.id, **lists, "notes": notes}))
        return int(differ)
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    for title, items in zip(("Values", "Bars, tags and the log", "In the report"), sections.values(), strict=True):
        if items:
            print(f"{title} ({len(items):,})", *(f"  {printable(str(item))}" for item in items), sep="\n")
    if not differ:
        print("No value differs." if old.id != new.id else f"Both are release {new.id}")
    return int(differ)


def _open(side: str, home: Path, scratch: Path, notes: list[str]) -> "Release":
    from nablaframe.evidence.revisions import unpack
    from nablaframe.evidence.sealing import as_found

    is_path = Path(side).is_dir() or side.endswith(".html")
    report = existing_report(side) if is_path else unpack(side, home, scratch)
    try:
        release, verified = as_found(report)
    except UserError as error:
        raise UserError(*(Finding(f"{side}: {f.where}", f.problem, f.remedy) for f in error.findings)) from None
    if not verified:
        notes.append(f"{side} does not verify, so its files are compared as they are. `nablaframe verify` says why.")
    return release
