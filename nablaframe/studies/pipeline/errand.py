"""A job on a Dask worker: run in a private copy of the client's report, which is then searched for what it recorded."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.folder import Folder
from nablaframe.evidence.layout import PACKAGE
from nablaframe.files import write_atomic
from nablaframe.training.workers import KEEP_FREED_MEMORY, ONE_THREAD

Hashes = Mapping[str, str]


@dataclass(frozen=True)
class Errand:
    job: bytes
    """Pickled, so that only the job's own process imports JAX."""
    code: Hashes
    evidence: Hashes
    shelf: str
    """The key in the scheduler's metadata under which each file lies, by its hash."""


@dataclass(frozen=True)
class Outcome:
    """A job that fails brings nothing back, so that half a script's results never pass for all."""

    written: Mapping[str, bytes] = field(default_factory=dict)
    deleted: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def code_hashes(package: Path | None = None) -> Hashes:
    folder = Folder((package or PACKAGE).parent, PACKAGE.name)
    return {name: folder.hash(name)[1] for name in folder.paths if name.endswith(".py")}


def other_code(worker: str, theirs: Hashes, ours: Hashes) -> tuple[Finding, ...]:
    if not (names := sorted(name for name in {*theirs, *ours} if theirs.get(name) != ours.get(name))):
        return ()
    shown = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return (Finding(worker, f"this worker's code differs in {shown}.", "Install this checkout there, and restart it."),)


def carry_out(errand: Errand) -> Outcome:
    from distributed import get_client, get_worker

    worker = get_worker()
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        report = Path(scratch).resolve()
        # Inside the report, a study's script is recorded by the path and text that it has on the client.
        shutil.copytree(PACKAGE, report / PACKAGE.name)
        if findings := other_code(worker.address, code_hashes(report / PACKAGE.name), errand.code):
            return Outcome(findings=findings)
        (report / "evidence").mkdir()
        for name, digest in errand.evidence.items():
            if not (kept := Path(worker.local_directory, "evidence", digest)).exists():
                write_atomic(kept, get_client().get_metadata([errand.shelf, digest]))
            (report / "evidence" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(kept, report / "evidence" / name)
        Path("runs").mkdir(exist_ok=True)  # Checkpoints outlive the job and the worker, so a killed run resumes.
        (report / "runs").symlink_to(Path("runs").resolve(), target_is_directory=True)
        if findings := _run(errand.job, report):
            return Outcome(
                findings=tuple(Finding(f"{worker.address}: {f.where}", f.problem, f.remedy) for f in findings)
            )
        after = Folder(report)
        changed = [name for name in after.paths if after.hash(name)[1] != errand.evidence.get(name)]
        written = {name: Path(after.paths[name]).read_bytes() for name in changed}
        return Outcome(written, tuple(errand.evidence.keys() - after.paths.keys()))


def _run(job: bytes, report: Path) -> tuple[Finding, ...]:
    memory = {name: str(size) for name, size in KEEP_FREED_MEMORY.items()}
    environment = {**memory, **os.environ, **ONE_THREAD, "NABLAFRAME_REPORT": str(report)}
    (report / "job").write_bytes(job)
    command = [sys.executable, "-c", f"from {__name__} import run_here; run_here()"]
    with subprocess.Popen(command, cwd=report, env=environment, stdin=subprocess.PIPE) as process:
        if status := process.wait():
            raise ChildProcessError(f"Its process ended with exit status {status}.")
    findings: tuple[Finding, ...] = pickle.loads((report / "findings").read_bytes())
    return findings


def run_here() -> None:
    """The job's own process. It ends with its worker, or it would keep its run locked."""

    def end_with_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_worker, daemon=True).start()
    report, findings = Path.cwd(), tuple[Finding, ...]()
    try:
        pickle.loads((report / "job").read_bytes())()
    except UserError as error:
        findings = error.findings
    except Exception:
        findings = (Finding("a job", f"it failed.\n{traceback.format_exc()}"),)
    (report / "findings").write_bytes(pickle.dumps(findings))
