"""What the lab and the back ends share in fetching and loading other people's models."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nablaframe.errors import UserError

COMMIT = re.compile("[0-9a-f]{40}")


def cached_repository(folder: Path) -> str | None:
    """The repository, if `folder` is a snapshot in Hugging Face's cache. Its own name is then the commit."""
    if folder.parent.match("models--*/snapshots") and COMMIT.fullmatch(folder.name):
        return folder.parents[1].name.removeprefix("models--").replace("--", "/")
    return None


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
