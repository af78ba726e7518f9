"""Where a value lives: a file of the release, and a JSON Pointer into it."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from nablaframe.evidence.pointers import pointer

# White space parts the refs of one attribute, and the first # parts the file from its pointer.
_IN_FILE = re.compile(r"[%#\s]")
_IN_POINTER = re.compile(r"[%\s]")


def _encode(match: re.Match[str]) -> str:
    return quote(match[0])


@dataclass(frozen=True, slots=True)
class Ref:
    file: str
    pointer: str = ""

    def __str__(self) -> str:
        return f"{_IN_FILE.sub(_encode, self.file)}#{_IN_POINTER.sub(_encode, self.pointer)}"

    @classmethod
    def parse(cls, text: str) -> "Ref":
        file, _, pointer = text.partition("#")
        return cls(unquote(file), unquote(pointer))

    def child(self, key: str | int) -> "Ref":
        return Ref(self.file, self.pointer + pointer([key]))

    def lineage(self) -> list["Ref"]:
        """The whole file, then each container on the way down, and last this ref itself."""
        steps = self.pointer.split("/")
        return [Ref(self.file, "/".join(steps[: depth + 1])) for depth in range(len(steps))]
