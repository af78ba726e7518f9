"""Values as `record` stores them. NumPy, JAX, PyTorch, pandas and matplotlib are known by their methods alone."""

import csv
import dataclasses
import datetime
import enum
import io
import json
import numbers
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any

from nablaframe.errors import UserError
from nablaframe.evidence.data import check_size
from nablaframe.evidence.layout import MAX_DATA_BYTES, MAX_DEPTH, is_data, is_image, is_tensors, shown
from nablaframe.evidence.pointers import pointer

_SCALARS = (str, int, float, bool, type(None))
_dump = json.JSONEncoder(ensure_ascii=False).encode


def encode(name: str, value: Any) -> tuple[str, bytes | Path]:
    """The file's name, with a suffix added if it had none that we know, and its content."""
    known = is_data(name) or is_tensors(name) or is_image(name)
    if isinstance(value, Path):
        return name if known or name.endswith(value.suffix) else name + value.suffix, value
    if isinstance(value, bytes | bytearray):
        return name, bytes(value)
    figure = getattr(value, "figure", value) if type(value).__module__.startswith(("matplotlib", "seaborn")) else value
    if not known:
        name += ".svg" if hasattr(type(figure), "savefig") else ".json"
    where, suffix = shown(name), name.rpartition(".")[2].lower()
    if is_image(name):
        return name, _image(figure, suffix, where)
    if is_tensors(name):
        return name, _tensors(value, suffix, where)
    data = _plain(value, where, ())
    text = _json(data) + "\n" if suffix == "json" else _rows(data, suffix, where)
    raw = text.encode("utf-8", "backslashreplace")  # a lone surrogate becomes JSON's own escape for it
    check_size(where, len(raw), MAX_DATA_BYTES)
    return name, raw


def _plain(value: Any, where: str, at: tuple[str | int, ...]) -> Any:
    if type(value) in _SCALARS:
        return value
    if len(at) >= MAX_DEPTH:
        raise UserError.at(where, f"is nested deeper than the limit of {MAX_DEPTH} levels, or holds itself.")
    if isinstance(value, Mapping):
        result = {}
        for key, child in value.items():
            name = _plain(key, where, at)
            if type(name) not in _SCALARS:
                raise UserError.at(f"{where}#{pointer(at)}", f"has the key {key!r}.", "Use strings or numbers as keys.")
            name = name if isinstance(name, str) else _dump(name)
            if name in result:
                raise UserError.at(f"{where}#{pointer(at)}", f"has two keys that JSON writes as {_dump(name)}.")
            result[name] = _plain(child, where, (*at, name))
        return result
    if isinstance(value, list | tuple | range) and not hasattr(value, "_asdict"):
        return [item if type(item) in _SCALARS else _plain(item, where, (*at, i)) for i, item in enumerate(value)]
    return _plain(_simpler(value, f"{where}#{pointer(at)}"), where, at)


def _simpler(value: Any, where: str) -> Any:
    kind = type(value)
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if hasattr(kind, "_asdict"):
        return value._asdict()
    if kind.__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(kind, "reset_index"):
        return _pandas(value, where)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):
        return value.astype(str).tolist()  # tolist alone would give nanoseconds
    if hasattr(kind, "tolist") and type(listed := value.tolist()) is not kind:
        return listed
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Real | Decimal):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, PurePath):
        return value.name if value.is_absolute() else value.as_posix()
    raise UserError.at(
        where, f"is a {kind.__name__}, which JSON cannot hold.", "Record numbers, strings, lists or dicts."
    )


def _pandas(table: Any, where: str) -> Any:
    """A frame becomes rows, with its index as a column unless that only counts them; a series, a list or a dict."""
    counted = table.index.names == [None] and table.index.dtype.kind in "iu"
    if table.ndim == 1:
        return table.tolist() if counted else table.to_dict() if table.index.is_unique else table.reset_index()
    table = table if counted else table.reset_index()
    names = ["/".join(filter(None, map(str, c))) if isinstance(c, tuple) else c for c in table.columns]
    if len(set(names)) < len(names):
        raise UserError.at(where, "has two columns of the same name.", "Rename one.")
    return [dict(zip(names, row, strict=True)) for row in table.itertuples(index=False, name=None)]


def _json(value: Any, indent: str = "") -> str:
    """Readable in a diff and small in a page: a list of scalars, or a row, stays on one line."""
    if not isinstance(value, dict | list) or not value:
        return _dump(value)
    children = value.values() if isinstance(value, dict) else value
    if (indent or isinstance(value, list)) and not any(isinstance(child, dict | list) for child in children):
        return _dump(value)
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _json(child, inner) for child in value) + f"\n{indent}]"
    return "{\n" + ",\n".join(f"{inner}{_dump(k)}: {_json(v, inner)}" for k, v in value.items()) + f"\n{indent}}}"


def _rows(rows: Any, suffix: str, where: str) -> str:
    if suffix in ("jsonl", "ndjson") and isinstance(rows, list):
        return "".join(_dump(row) + "\n" for row in rows)
    if not isinstance(rows, list) or not all(
        isinstance(row, dict) and all(type(cell) in _SCALARS for cell in row.values()) for row in rows
    ):
        raise UserError.at(where, "needs a list of flat rows, or a data frame.", "Record anything else as .json.")
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, delimiter="\t" if suffix == "tsv" else ",", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _tensors(value: Any, suffix: str, where: str) -> bytes:
    import numpy as np
    import safetensors.numpy

    def array(item: Any, key: str) -> Any:
        if hasattr(item, "detach"):
            item = item.detach().cpu()
            item = item.float() if item.is_floating_point() and "bfloat" in str(item.dtype) else item
            item = item.numpy()
        try:
            # safetensors writes a transposed array's memory as it lies, so the order is made C's here.
            result = np.asarray(item, order="C")
        except ValueError:
            result = np.asarray(None)
        if result.dtype.name == "bfloat16":
            return result.astype(np.float32)
        if result.dtype.kind not in "biuf" or result.itemsize > 8:
            raise UserError.at(f"{where}#{pointer([key])}", "is not an array of real numbers.", "Record it as .json.")
        return result

    if (suffix == "npy") == isinstance(value, Mapping):
        remedy = "A .npy file holds one array; .safetensors and .npz hold a dict of arrays."
        raise UserError.at(where, f"cannot hold a {type(value).__name__}.", remedy)
    buffer = io.BytesIO()
    if suffix == "npy":
        np.save(buffer, array(value, "array"))
        return buffer.getvalue()
    arrays = {str(key): array(item, key) for key, item in value.items()}
    if suffix == "safetensors":
        return safetensors.numpy.save(arrays)
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def _image(figure: Any, suffix: str, where: str) -> bytes:
    if not hasattr(figure, "savefig"):
        raise UserError.at(where, "needs a matplotlib figure, or an image's bytes or Path.")
    import matplotlib

    # Without a fixed salt and with its date, an SVG would differ on every run.
    metadata = {"svg": {"Date": None, "Creator": None}, "png": {"Software": None}}.get(suffix)
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "nablaframe"}):
        figure.savefig(buffer, format=suffix, metadata=metadata, dpi=200, bbox_inches="tight")
    return buffer.getvalue()
