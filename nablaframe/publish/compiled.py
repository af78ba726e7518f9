"""Keeps compiled templates between builds, as Python keeps .pyc files.

They are code, so they live in the user's own cache: a report's folder, or /tmp, may hold a stranger's files.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache


@cache
def _compiler() -> bytes:
    """Stands for all the code that turns a template's text into Python."""
    modules = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join([jinja2.__version__.encode(), *map(Path.read_bytes, modules)])).digest()


class CompiledTemplates(FileSystemBytecodeCache):
    """One file for each template's name, holding its latest text. Where it cannot be kept, a build is only slower."""

    def __init__(self) -> None:
        homes = (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"), os.devnull)  # noqa: PTH111
        super().__init__(str(Path(next(filter(os.path.isabs, homes)), "nablaframe", "templates")))

    def get_source_checksum(self, source: str) -> str:
        return hashlib.sha256(_compiler() + source.encode()).hexdigest()

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # a damaged pickle can raise anything
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(0o700, parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
