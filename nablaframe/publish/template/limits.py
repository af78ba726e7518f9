"""What one page's template may use up. Reviewers build strangers' reports, and a loop can be endless by mistake too."""

import re
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

MOST = {"rounds of loops": 1_000_000, "macro calls and includes": 200_000, "characters": 30_000_000}
MAX_LENGTH = 30_000_000
MAX_SECONDS = 30
MAX_MEMORY = 2**29
_TICK = 0.05  # seconds of CPU time
_PADDING = ("center", "ljust", "rjust", "zfill", "expandtabs", "translate", "to_bytes", "encode")


class Exhausted(BaseException):
    """Unlike a mistake in one expression, this ends the page, so `except Exception` must let it through."""


class Budget:
    def __init__(self) -> None:
        self._spent = Counter[str]()

    def spend(self, what: str, amount: int = 1) -> None:
        self._spent[what] += amount
        if self._spent[what] > MOST[what]:
            raise Exhausted(f"This page takes more than {MOST[what]:,} {what}.")


def check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise Exhausted(f"This makes a text or list longer than {MAX_LENGTH:,}.")


def is_padding(owner: Any, method: str) -> bool:
    """Whether a few characters of template could ask this method for gigabytes."""
    return isinstance(owner, str | int) and method in _PADDING


def check_growth(text: str, method: str, arguments: Sequence[Any], named: Mapping[str, Any]) -> None:
    """Bounds what a method or filter of `text` will make, before it does."""
    given = [*arguments, *named.values()]
    longest = max(
        (len(part) if isinstance(part, str) else part for part in given if isinstance(part, str | int)), default=0
    )
    if method == "replace" and given and isinstance(given[0], str):
        check_length(len(text) + text.count(given[0]) * longest)
    elif method == "indent":
        check_length(len(text) + (len(text.splitlines()) + 1) * longest)
    elif method == "join" and given:
        check_length(sum(len(text) + (len(part) if isinstance(part, str) else 0) for part in given[0]))
    elif method.startswith("format"):
        widths = re.findall(r"\d+|\{", "".join(re.findall(r"\{[^{}:]*(:[^}]*)", text)))
        check_length(sum(MAX_LENGTH + 1 if width == "{" else int(width[:12]) for width in widths))
        check_length(text.count("{") * max((len(part) for part in given if isinstance(part, str)), default=0))


def _peak_memory() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def watched(data_read: Callable[[], int]) -> Iterator[None]:
    """Stops what no count foresees. The allowance grows with the bytes of evidence that the page can read."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield  # only a Unix process's main thread can be interrupted
        return
    start, memory = time.thread_time(), _peak_memory()

    def look(*_: object) -> None:
        seconds, growth = time.thread_time() - start, _peak_memory() - memory
        if seconds > MAX_SECONDS and seconds > MAX_SECONDS + data_read() / 1e6:
            raise Exhausted(f"This page's template has run for {seconds:.0f} s.")
        if growth > MAX_MEMORY and growth > MAX_MEMORY + 100 * data_read():
            raise Exhausted(f"This page's template has taken {growth >> 20:,} MB of memory.")

    earlier = signal.signal(signal.SIGVTALRM, look)
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
