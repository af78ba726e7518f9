"""Progress on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress(title: str, total: int, start: int = 0) -> Iterator[Callable[[int, float], None]]:
    """Yields a function to call with the step reached and its loss. A log file gets few updates."""
    with tqdm(
        desc=title, total=total, initial=start, unit="step", mininterval=0.2 if sys.stderr.isatty() else 30
    ) as bar:

        def report(step: int, loss: float) -> None:
            bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
            bar.update(step - bar.n)

        yield report
