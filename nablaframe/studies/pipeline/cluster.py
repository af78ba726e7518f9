"""An executor that sends the release's jobs to a Dask cluster, and records here what they record there."""

import contextlib
import logging
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Provenance, machine
from nablaframe.evidence.folder import Folder, sha256
from nablaframe.evidence.layout import SIDECAR, find_report, inside
from nablaframe.evidence.writing import write_together, writing
from nablaframe.studies.pipeline.errand import Errand, Hashes, Outcome, carry_out, code_hashes, other_code

AGAIN = "What has finished is recorded; run this again."
RETRIES = 2  # Of a job whose process is killed, as happens when its worker's time on a node is up.


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Executor]:
    remedy = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
    if not re.fullmatch(r"(\w+://)?[^/\s]+:\d+", address):
        raise UserError.at("--scheduler", f"{address!r} is not a host and a port.", remedy)
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs a traceback for what we report.
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError.at(address, f"no scheduler answers there ({error}).", remedy) from error
    with client:
        executor = _Cluster(client, find_report())
        executor.check_workers()
        try:
            yield executor
        except distributed.comm.CommClosedError as error:
            raise UserError.at(address, "the scheduler is gone.", AGAIN) from error
        finally:
            executor.shutdown()


class _Cluster(Executor):
    """Jobs are published on the scheduler, so they go on without this process, and the next one finds them."""

    def __init__(self, client: Any, report: Path) -> None:
        self._client, self._report, self._code = client, report, code_hashes()
        self._shelf = f"nablaframe-{sha256(repr((str(report), sorted(self._code.items()))).encode())[:16]}"
        self._shelved: set[str] = set()

    def check_workers(self) -> None:
        """Each job checks again, for the workers that join later."""
        found, findings = self._client.run(code_hashes, on_error="return"), list[Finding]()
        for worker, code in found.items():
            if isinstance(code, BaseException):
                findings.append(Finding(worker, f"this worker can't run it ({code}).", "Install this checkout there."))
            else:
                findings += other_code(worker, code, self._code)
        if findings:
            raise UserError(*findings)
        if not found:
            print("The scheduler has no worker yet. Jobs will wait for one.", file=sys.stderr)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        job = pickle.dumps(partial(fn, *args, **kwargs))
        name = f"{self._shelf}-{sha256(job)[:16]}"
        if (remote := self._client.get_dataset(name, default=None)) is None:
            errand = Errand(job, self._code, self._shelve_evidence(), self._shelf)
            remote = self._client.submit(carry_out, errand, pure=False, retries=RETRIES)
            self._client.publish_dataset(remote, name=name)
        local: Future[None] = Future()
        remote.add_done_callback(partial(self._collect, name, local))
        return local

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._client.status == "running":
            with contextlib.suppress(OSError):  # A scheduler that is gone holds nothing.
                if not any(str(name).startswith(self._shelf) for name in self._client.list_datasets()):
                    self._client.set_metadata(self._shelf, {})

    def _shelve_evidence(self) -> Hashes:
        with writing(self._report):
            folder = Folder(self._report)
            hashes = {name: folder.hash(name)[1] for name in folder.paths}
            for name, digest in hashes.items():
                if digest not in self._shelved:
                    self._client.set_metadata([self._shelf, digest], Path(folder.paths[name]).read_bytes())
                    self._shelved.add(digest)
        return hashes

    def _collect(self, name: str, local: Future[None], remote: Any) -> None:
        try:
            outcome = self._outcome(name, remote)
            self._store(outcome)
            self._client.unpublish_dataset(name)  # Only now, so that a kill before this loses nothing.
            if outcome.findings:
                raise UserError(*outcome.findings)
        except Exception as error:
            local.set_exception(error)
        else:
            local.set_result(None)

    def _outcome(self, name: str, remote: Any) -> Outcome:
        try:
            outcome: Outcome = remote.result()
        except Exception as error:
            if remote.status == "error":
                self._client.unpublish_dataset(name)
            problem = f"it lost a job. {type(error).__name__}: {' '.join(str(error).split())}"
            raise UserError.at("the cluster", problem, AGAIN) from error
        return outcome

    def _store(self, outcome: Outcome) -> None:
        files = {
            name: self._with_commit(name, raw) if name.endswith(SIDECAR) else raw
            for name, raw in outcome.written.items()
        }
        with writing(self._report):
            if files:
                write_together(self._report, files)
            for name in outcome.deleted:
                inside(self._report, f"evidence/{name}").unlink(missing_ok=True)

    def _with_commit(self, sidecar: str, raw: bytes) -> bytes:
        """The worker's copy is no repository, but it was checked to hold this one's code."""
        record = Provenance.parse(raw, sidecar)
        commit, dirty = machine.commit(self._report, tuple(record.sources))
        return replace(record, commit=commit, dirty=dirty).dump(sidecar)
