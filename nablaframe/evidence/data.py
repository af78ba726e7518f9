"""JSON and JSON Lines, read strictly: a repeated key or endless nesting is refused, and NaN is kept."""

import json
from collections import Counter
from itertools import chain
from typing import Any

from nablaframe.errors import UserError
from nablaframe.evidence.layout import FORMAT, MAX_DATA_BYTES, MAX_DEPTH, printable, shown


class _RepeatedKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def check_size(where: str, size: int, limit: int) -> None:
    if size > limit:
        problem = f"is {size / 2**20:,.0f} MiB, and the limit for such a file is {limit >> 20} MiB."
        raise UserError.at(where, problem, "Keep summaries in small files, and large arrays in .safetensors.")


def decode(raw: bytes, where: str) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UserError.at(f"{where}:{line}", "is not UTF-8 text.", "Save it as UTF-8.") from None


def _too_deep(value: Any) -> bool:
    containers = {dict, list}
    level = [value] if type(value) in containers else []
    for _ in range(MAX_DEPTH):
        children = chain.from_iterable(parent.values() if type(parent) is dict else parent for parent in level)
        level = [child for child in children if type(child) in containers]
        if not level:
            return False
    return True


def parse_json(text: str, where: str, line: int | None = None) -> Any:
    """One JSON value. `line` is where it stands in a file of many."""
    place = where if line is None else f"{where}:{line}"
    try:
        value = _DECODER.decode(text)
        if text.count("[") + text.count("{") > MAX_DEPTH and _too_deep(value):
            raise RecursionError
    except _RepeatedKey as error:
        key = printable(json.dumps(error.args[0], ensure_ascii=False))
        raise UserError.at(place, f"has the key {key} twice in one object.", "Remove or rename one.") from None
    except RecursionError:
        raise UserError.at(place, f"is nested deeper than the limit of {MAX_DEPTH} levels.") from None
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        raise UserError.at(f"{where}:{line or error.lineno}", problem, _hint(text, error, line)) from None
    except ValueError:
        raise UserError.at(place, "holds an integer with thousands of digits.", "Store it as a string.") from None
    return value


def _hint(text: str, error: json.JSONDecodeError, line: int | None) -> str:
    rest = text[error.pos : error.pos + 8]
    if not text.strip():
        return "The file is empty."
    if "\0" in text[:4]:
        return "Save it as UTF-8."
    if rest.startswith("```"):
        return "Remove the Markdown fence around it."
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments."
    if rest.startswith(("'", "True", "False", "None", "nan", "inf", "“")):
        return "JSON has straight double quotes, true, false, null and NaN: write it with json.dump."
    if "trailing comma" in error.msg or (rest[:1] in ("]", "}") and text[: error.pos].rstrip().endswith(",")):
        return "Remove the comma before the closing bracket."
    if line is not None:
        return "JSON Lines holds one whole value on each line."
    if error.msg == "Extra data":
        return "If it holds one value on each line, name it .jsonl."
    return "Write it again, or mend it there."


def parse_data(name: str, raw: bytes) -> Any:
    """The value of a JSON file, or the rows of a JSON Lines, CSV or TSV file."""
    where, suffix = shown(name), name.rpartition(".")[2].lower()
    check_size(where, len(raw), MAX_DATA_BYTES)
    if suffix == "json":
        return parse_json(decode(raw, where), where)
    if suffix in ("jsonl", "ndjson"):
        # Not str.splitlines, which also splits at U+2028 inside a string.
        lines = enumerate(raw.splitlines(), start=1)
        return [parse_json(text, where, n) for n, line in lines if (text := decode(line, where)).strip()]
    if suffix in ("csv", "tsv"):
        from nablaframe.evidence.tables import parse_table

        return parse_table(name, raw)
    raise UserError.at(where, "holds no values that can be read.", "Use JSON, JSON Lines, CSV or TSV.")


def parse_record(raw: bytes, where: str, fields: dict[str, Any]) -> dict[str, Any]:
    """One of our own files: an object of a known format, with these fields of these types.

    A type is anything that `isinstance` takes, or `[T]` for a list of T, or `{str: T}` for an object of T.
    """
    value = parse_json(decode(raw, where), where)
    version = value.get("format") if isinstance(value, dict) else None
    if type(version) is int and version > FORMAT:
        problem = f"has format {version}, and this Nablaframe reads up to {FORMAT}."
        raise UserError.at(where, problem, "Upgrade Nablaframe.")
    if version != FORMAT:
        raise damaged(where, "it states no format")
    for field, kind in fields.items():
        if field not in value or not _fits(value[field], kind):
            raise damaged(where, f'"{field}" is missing or of the wrong type')
    return dict(value)


def _fits(value: Any, kind: Any) -> bool:
    if isinstance(kind, list):
        return isinstance(value, list) and all(isinstance(item, kind[0]) for item in value)
    if isinstance(kind, dict):
        return isinstance(value, dict) and all(isinstance(item, kind[str]) for item in value.values())
    return isinstance(value, kind)


def damaged(where: str, why: str) -> UserError:
    return UserError.at(where, f"is damaged: {why}.", "Restore it from your last good copy.")


def dump_record(fields: dict[str, Any]) -> bytes:
    return (json.dumps({"format": FORMAT, **fields}, indent=1) + "\n").encode()


def strict_json(value: Any) -> str:
    """For other programs to read: JSON has no NaN or Infinity, so these become strings."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=str), indent=2)
