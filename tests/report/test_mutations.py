"""Every small change to a report is caught by `verify` or `audit`, and the untouched report passes both.

`make test` runs a sample. For all 200, on any report folder:

    python -m tests.report.test_mutations [DIR] [--count N] [--seed N]
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from nablaframe.audit.browser import chromium
from nablaframe.audit.pages import verify_published
from nablaframe.audit.report import Audit
from nablaframe.audit.sources import REBUILD
from nablaframe.errors import UserError
from nablaframe.evidence import verify
from tests.audit import specimen
from tests.report.copies import built_copy
from tests.report.mutations import KINDS, Target, mutations


@contextmanager
def applied(folder, mutation):
    before = {name: (folder / name).read_bytes() for name in mutation.files}
    assert before != mutation.files
    try:
        for name, data in mutation.files.items():
            (folder / name).unlink() if data is None else (folder / name).write_bytes(data)
        yield
    finally:
        specimen.write(folder, before)


def first_alarm(folder, browser, figure=None, on_screen=False):
    """Which check objects first, and its finding."""
    for check, result in (
        ("verify", lambda: verify(folder)),
        ("verify dist", lambda: verify_published(folder / "dist")),
    ):
        if not (outcome := result()).ok:
            return check, (*outcome.findings, *outcome.stale)[0]
    try:
        audit = Audit(folder, figure)
    except UserError as error:
        return "audit", error.findings[0]
    with closing(audit.findings(browser)) as findings:
        for finding in findings:
            # A change whose own code fails has changed nothing.
            assert not (on_screen and finding.problem.startswith("A script failed")), finding
            if not (on_screen and finding.remedy == REBUILD):
                return "audit", finding
    return None


def trials(folder, browser, count, seed):
    for kind, mutation in mutations(Target(folder), count, random.Random(seed)):
        with applied(folder, mutation):
            alarm = first_alarm(folder, browser, mutation.figure, mutation.on_screen)
        yield kind, mutation, alarm


def test_every_kind_of_change_is_caught_in_the_specimen(tmp_path, browser):
    tried = list(trials(specimen.make(tmp_path), browser, len(KINDS), seed=0))
    assert [kind for kind, _, _ in tried] == [kind.__name__ for kind in KINDS]
    assert [(kind, mutation.what) for kind, mutation, alarm in tried if not alarm] == []
    assert first_alarm(tmp_path, browser) is None


def test_a_sample_of_changes_is_caught_in_our_report(report, browser):
    """That the untouched report passes is in test_page.py."""
    tried = list(trials(report, browser, 12, seed=0))
    assert len(tried) == 12
    assert [(kind, mutation.what) for kind, mutation, alarm in tried if not alarm] == []


def main():
    parser = argparse.ArgumentParser(description="Change a copy of a report in many small ways, and see each caught.")
    parser.add_argument("report", nargs="?", default=".", type=Path, metavar="DIR")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tally = Counter()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = built_copy(args.report, Path(scratch), strict=False)
        if alarm := first_alarm(folder, browser):
            return f"The untouched report fails {alarm[0]}: {alarm[1]}"
        for kind, mutation, alarm in trials(folder, browser, args.count, args.seed):
            tally[kind, alarm[0] if alarm else "MISSED"] += 1
            said = f"{alarm[0]}: {alarm[1].problem[:120]}" if alarm else "MISSED"
            print(f"{tally.total():4} {kind}: {mutation.what}\n       {said}", file=sys.stderr)
    for (kind, check), count in sorted(tally.items()):
        print(f"{kind:22}{check:13}{count:4}")
    caught = sum(count for (_, check), count in tally.items() if check != "MISSED")
    print(f"Caught {caught} of {tally.total()} changes, with no alarm on the untouched report.")
    return int(caught != args.count)


if __name__ == "__main__":
    sys.exit(main())
