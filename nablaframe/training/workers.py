"""One single-threaded worker per core. A second thread adds little to a run this small, and changes its bits."""

import multiprocessing
import os
import threading
from concurrent.futures import Executor, ProcessPoolExecutor

from nablaframe.errors import UserError

ONE_THREAD = {"PJRT_NPROC": "1", "JAX_PLATFORMS": "cpu", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# Left alone, glibc hands each freed activation back to the kernel, and faulting it in again costs a quarter of a pass.
KEEP_FREED_MEMORY = {"MALLOC_TOP_PAD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_TRIM_THRESHOLD_": 2**29}


def use_one_thread() -> None:
    """Call it before JAX is imported."""
    os.environ.update(ONE_THREAD)


def require_one_thread() -> None:
    if os.environ.get("PJRT_NPROC") != "1":
        raise UserError.at(
            "training",
            "its hashes repeat only on one thread.",
            "Call nablaframe.training.workers.use_one_thread() before importing JAX, or submit to workers().",
        )


def workers(jobs: int | None = None) -> Executor:
    """A pool of `jobs` workers; by default, one for each core that this process may use."""
    for name, size in KEEP_FREED_MEMORY.items():
        os.environ.setdefault(name, str(size))  # Read only as a process starts, so the workers must inherit it.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ProcessPoolExecutor(jobs or cores, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    use_one_thread()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed sweep would keep its run locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
