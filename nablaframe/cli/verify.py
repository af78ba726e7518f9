"""`nablaframe verify`."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nablaframe.errors import Finding
from nablaframe.evidence.data import strict_json
from nablaframe.evidence.layout import printable, shown

if TYPE_CHECKING:
    from nablaframe.evidence.recomputing import Recomputed
    from nablaframe.evidence.verification import Verification

_SHOWN = 10  # changes for each result; --json has them all


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", type=Path, metavar="DIR|PAGE.html", help="a report folder, a built page or a published site"
    )
    parser.add_argument("--expect", metavar="ID", help="fail unless this is the release's id (12 or more digits)")
    parser.add_argument(
        "--recompute",
        nargs="*",
        metavar="NAME",
        help="run the report's scripts again in a scratch folder: for the named results, or every quick one",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    names = args.recompute
    if args.path is None and names and Path(names[-1], "evidence").is_dir():  # as in `verify --recompute DIR`
        args.path = Path(names.pop())
    result = _verify(args.path or Path(), args.expect)
    recomputed: list[Recomputed] = []
    if names is not None and result.ok and result.release is None:
        remedy = "Ask for the report folder, or for a site that was built --with-evidence."
        result = replace(result, findings=(Finding(str(args.path or "."), "has no release to recompute.", remedy),))
    if names is not None and result.release:
        from nablaframe.evidence.recomputing import recompute

        recomputed = recompute(result.release, names, lambda line: print(line + "\n", end="", file=sys.stderr))
    # A result that was asked for by name and not checked is no success.
    bad = {"differs", "failed", "unchecked"} if names else {"differs", "failed"}
    ok = result.ok and not any(item.status in bad for item in recomputed)
    if args.json:
        summary = {"ok": ok, "id": result.id, "files": result.files, "bytes": result.size, "notes": result.notes}
        lists: dict[str, Sequence[Any]] = {"findings": result.findings, "stale": result.stale, "recomputed": recomputed}
        print(strict_json(summary | {key: [asdict(item) for item in items] for key, items in lists.items()}))
        return int(not ok)
    for finding in (*result.findings, *result.stale):
        print(finding, file=sys.stderr)
    for note in result.notes:
        print(f"Note: {note}")
    if result.ok:
        print(f"Verified {result.files:,} files ({result.size:,} bytes) of release {result.id}")
    if names is not None:
        _print_recomputed(recomputed, ran=result.release is not None)
    return int(not ok)


def _verify(path: Path, expect: str | None) -> "Verification":
    if not path.is_dir() or (path / "index.html").exists():  # else the page reader would only slow the start
        from nablaframe.audit.pages import is_published, verify_published

        if is_published(path):
            return verify_published(path, expect)
    from nablaframe.evidence.verification import verify

    return verify(path, expect)


def _print_recomputed(recomputed: list["Recomputed"], ran: bool) -> None:
    for item in recomputed:
        first, *rest = item.detail.split("\n")
        print(f"{item.status:17}{shown(item.name)}  {printable(first)}".rstrip())
        listed = item.changes if item.status == "differs" else ()
        more = [f"and {len(listed) - _SHOWN:,} more"] if len(listed) > _SHOWN else []
        for line in (*rest, *map(str, listed[:_SHOWN]), *more):
            print(f"    {printable(line)}")
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(item.status for item in recomputed).items())
    print(f"Recomputed: {counts or 'nothing'}." if ran else "Nothing was recomputed.")
