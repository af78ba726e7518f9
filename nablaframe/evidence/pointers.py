"""JSON Pointers (RFC 6901)."""

import re
from collections.abc import Iterable, Iterator
from typing import Any


def pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def split_pointer(text: str) -> list[str]:
    if text and not text.startswith("/"):
        raise LookupError(f"{text!r} is not a JSON Pointer: it must start with /")
    return [part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:]]


def resolve(value: Any, text: str) -> Any:
    """The value that a pointer names, or LookupError."""
    for part in split_pointer(text):
        if isinstance(value, dict) and part in value:
            value = value[part]
        elif isinstance(value, list) and re.fullmatch(r"0|[1-9][0-9]{0,17}", part) and int(part) < len(value):
            value = value[int(part)]
        else:
            raise LookupError(f"nothing at {text}")
    return value


def leaves(value: Any, at: str = "") -> Iterator[tuple[str, Any]]:
    """Each scalar with its pointer. An empty list or object is a leaf too."""
    if isinstance(value, dict | list) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, at + pointer([key]))
    else:
        yield at, value
