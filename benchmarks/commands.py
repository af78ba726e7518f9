"""Commands that have no peer, on the starter report and on ours."""

import compileall
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from timing import NABLAFRAME, ROOT, Cost, cost, first_build

import nablaframe
from nablaframe.cli import COMMANDS
from nablaframe.publish.preview import Preview

BUILDS = 15
RECORD = "import numpy, nablaframe; nablaframe.record('big.safetensors', {{'x': numpy.ones({}, 'float32')}})"


def show(what: str, taken: Cost) -> None:
    print(f"{what:44}{taken.wall:8.2f} s{taken.megabytes:7.0f} MB", flush=True)


def rebuild_seconds(report: Path) -> float:
    """From a saved page to the new site in `preview`'s memory."""
    preview, page, times = Preview(report, lambda message: None), report / "site/index.md", []
    preview.refresh()
    for _ in range(3):
        page.write_text(page.read_text() + "\nOne more sentence.\n")
        started = time.perf_counter()
        preview.refresh(evidence_too=False)
        times.append(time.perf_counter() - started)
    assert b"One more sentence." in (preview.page("index.html") or b"")
    return min(times)


def main() -> None:
    compileall.compile_dir(nablaframe.__path__[0], quiet=1)  # as an installer does
    helps = {name: cost([*NABLAFRAME, name, "--help"]) for name in COMMANDS}
    slowest = max(helps, key=helps.__getitem__)
    show(f"--help, at its slowest ({slowest})", helps[slowest])
    with tempfile.TemporaryDirectory() as scratch:
        starter, ours = Path(scratch, "starter"), Path(scratch, "ours")
        show("new", cost([*NABLAFRAME, "new", starter], rounds=1))
        for part in ("site", "figures", "evidence", "nablaframe/studies"):
            shutil.copytree(ROOT / part, ours / part)
        for report in (starter, ours):
            show(f"first build, {report.name}", first_build([*NABLAFRAME, "build"], report, BUILDS))
            cost([*NABLAFRAME, "build"], report, 1)
            times = sorted(cost([*NABLAFRAME, "build"], report, 1).wall for _ in range(BUILDS))
            spread = f"median {median(times):.2f} s, slowest {times[-1]:.2f} s"
            print(f"{f'build again, {report.name}':44}{times[0]:8.2f} s, {spread}")
            for command in (["seal"], ["verify"], ["verify", "dist/index.html"], ["diff", "."]):
                show(f"{' '.join(command)}, {report.name}", cost([*NABLAFRAME, *command], report))
            show(f"audit, {report.name}", cost([*NABLAFRAME, "audit"], report, 1))
            print(f"{f'preview after a save, {report.name}':44}{rebuild_seconds(report):8.2f} s")
        for size in (250, 25_000_000):
            (starter / "big.py").write_text(RECORD.format(size))
            show(f"a script that records {4 * size:,} bytes", cost([sys.executable, "big.py"], starter))
        run = ROOT / "evidence/runs/induction/seed-0"
        show("view, an induction run", cost([*NABLAFRAME, "view", run], Path(scratch), 1))


if __name__ == "__main__":
    main()
