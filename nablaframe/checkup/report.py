"""The three checks on a user's model, as a small report of its own: measure, seal, build."""

import time
from pathlib import Path
from typing import Any

from nablaframe import record_folder
from nablaframe.checks.plan import Options, make_plan
from nablaframe.checks.suite import run_checks
from nablaframe.errors import UserError
from nablaframe.evidence import seal
from nablaframe.files import write_atomic
from nablaframe.model.storage import json_bytes
from nablaframe.publish.build import build

PAGE = Path(__file__).with_name("page.md")


def check(options: Options, out: Path) -> dict[str, Any]:
    """Makes the report in `out`, and returns its results."""
    started = time.monotonic()
    _require_vacant(out)
    plan = make_plan(options)
    out.mkdir(parents=True, exist_ok=True)  # A folder that can't be made should say so before the long part.
    results = run_checks(plan)
    _require_vacant(out)
    (out / "site").mkdir()  # Of two runs that race for one folder, the second stops here.
    write_atomic(out / "site" / "index.md", PAGE.read_bytes())
    record_folder(
        "check",
        {"results.json": json_bytes(results)},
        command=plan.command,
        seconds=time.monotonic() - started,
        inputs=[path.resolve() for path in options.files],
        report=out,
    )
    seal(out)
    build(out, out / "dist")
    return results


def _require_vacant(out: Path) -> None:
    """Finder leaves a .DS_Store in any folder that it has shown."""
    if out.exists() and (not out.is_dir() or any(path.name != ".DS_Store" for path in out.iterdir())):
        raise UserError.at(out, "is in use, and nothing is ever overwritten.", "Give --out a new or empty folder.")
