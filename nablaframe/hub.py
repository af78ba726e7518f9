"""What the lab and the back ends share in fetching and loading other people's models."""

from collections.abc import Iterator
from contextlib import contextmanager

from nablaframe.errors import UserError


@contextmanager
def refusing(where: object, problem: str, remedy: str = "") -> Iterator[None]:
    """Reports a library's failure as bad input. Their errors differ by version, and some are a bare `Exception`."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise UserError.at(where, f"{problem} ({reason}).", remedy) from error
