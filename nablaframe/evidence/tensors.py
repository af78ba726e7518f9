"""Tensors in .safetensors, .npy and .npz files, one at a time, as little-endian bytes in C order."""

import hashlib
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, TYPE_CHECKING, Any

from nablaframe.errors import UserError
from nablaframe.evidence.data import decode, parse_json
from nablaframe.evidence.folder import CHUNK, sha256
from nablaframe.evidence.layout import MAX_INDEX_BYTES, printable, shown
from nablaframe.evidence.manifest import TensorInfo

if TYPE_CHECKING:
    from numpy.typing import NDArray

NUMPY_TYPES = {
    "BOOL": "|b1",
    "U8": "|u1",
    "I8": "|i1",
    **{f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "uif" for size in (2, 4, 8)},
}
NPY_KEY = "array"
MAX_UNPACKED_BYTES = 16 << 30  # of one .npz, which may be a thousand times its own size
# What numpy's header parser and zipfile raise on damaged bytes.
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    OSError,
    SyntaxError,
    TokenError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Tensor:
    dtype: str  # in safetensors' words: F32, BF16, I64, BOOL
    shape: tuple[int, ...]
    data: bytes
    sha256: str

    @property
    def info(self) -> TensorInfo:
        return TensorInfo(self.dtype, self.shape, self.sha256)

    def array(self) -> "NDArray[Any]":
        return as_array(self.dtype, self.data).reshape(self.shape)


def as_array(dtype: str, data: bytes) -> "NDArray[Any]":
    """Flat. NumPy has no bfloat16, which is the top half of a float32."""
    import numpy as np

    if dtype == "BF16":
        bits: NDArray[Any] = np.frombuffer(data, "<u2").astype("<u4") << 16
        return bits.view("<f4")
    if dtype not in NUMPY_TYPES:
        raise UserError.at(
            "", f"A tensor of type {printable(dtype)} cannot be read as numbers.", "Store it as F16 or F32."
        )
    return np.frombuffer(data, NUMPY_TYPES[dtype])


@dataclass(frozen=True)
class StoredTensor:
    dtype: str
    shape: tuple[int, ...]
    chunks: Callable[[], Iterator[bytes]]  # all but the last hold the same number of elements, whatever the type

    def info(self) -> TensorInfo:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return TensorInfo(self.dtype, self.shape, digest.hexdigest())

    def load(self) -> Tensor:
        data = b"".join(self.chunks())
        return Tensor(self.dtype, self.shape, data, sha256(data))


@contextmanager
def open_tensors(path: Path, name: str, *, sealed: bool = False) -> Iterator[dict[str, StoredTensor]]:
    """The numeric arrays in a file. Arrays of strings or records are covered by the file's hash alone.

    A `sealed` file has passed safetensors' own check, which is not repeated: it imports NumPy, a tenth of a build.
    """
    where, suffix = shown(name), name.rpartition(".")[2].lower()
    with path.open("rb") as file:
        try:
            if file.read(24).startswith(b"version https://git-lfs"):
                raise UserError.at(where, "is a Git LFS pointer, not the file itself.", "Run `git lfs pull`.")
            file.seek(0)
            if suffix == "safetensors":
                yield _safetensors(path, file, where, sealed)
            elif suffix == "npy":
                yield _arrays({NPY_KEY: lambda: path.open("rb")}, path.stat().st_size, where)
            else:
                with zipfile.ZipFile(file) as archive:
                    yield _npz(archive, where)
        except _DAMAGE as error:
            problem = f"is cut short, or is not a .{suffix} file: {printable(str(error)[:200]).rstrip('.')}."
            raise UserError.at(where, problem, "Write it again.") from None


def _read(file: IO[bytes], size: int, width: int) -> Iterator[bytes]:
    while size:
        wanted = min(size, CHUNK * width)
        chunk = file.read(wanted)
        if len(chunk) < wanted:
            raise EOFError("it ends inside a tensor")
        size -= wanted
        yield chunk


def _check_safetensors(path: Path) -> None:
    """Its types, shapes and offsets. The library gives no offsets, so the header is read here too."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="numpy"):
            pass
    except SafetensorError as error:
        raise ValueError(error) from None


def _safetensors(path: Path, file: IO[bytes], where: str, sealed: bool) -> dict[str, StoredTensor]:
    length, size = int.from_bytes(file.read(8), "little"), path.stat().st_size
    if length > min(MAX_INDEX_BYTES, size):
        raise ValueError(
            f"its header claims {length:,} bytes, past the file's end or the {MAX_INDEX_BYTES >> 20} MiB limit"
        )
    header = parse_json(decode(file.read(length), where), where)
    if not sealed:
        _check_safetensors(path)

    def chunks(key: str) -> Iterator[bytes]:
        start, end = header[key]["data_offsets"]
        if not 0 <= start <= end <= size:
            raise EOFError("a tensor lies outside it")
        file.seek(8 + length + start)
        yield from _read(file, end - start, max(1, (end - start) // max(1, math.prod(header[key]["shape"]))))

    keys = sorted(key for key in header if key != "__metadata__")
    return {key: StoredTensor(header[key]["dtype"], tuple(header[key]["shape"]), partial(chunks, key)) for key in keys}


def _npz(archive: zipfile.ZipFile, where: str) -> dict[str, StoredTensor]:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    size = sum(member.file_size for member in members)
    if size > MAX_UNPACKED_BYTES:
        raise UserError.at(where, f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
    if not members and any(name.endswith(".pkl") for name in archive.namelist()):
        raise ValueError("it holds a pickle")
    return _arrays(
        {member.filename.removesuffix(".npy"): partial(archive.open, member) for member in members}, size, where
    )


def _arrays(
    openers: dict[str, Callable[[], AbstractContextManager[IO[bytes]]]], limit: int, where: str
) -> dict[str, StoredTensor]:
    import numpy as np

    names = {np.dtype(code): name for name, code in NUMPY_TYPES.items()}

    def header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, "np.dtype[Any]"]:
        old = np.lib.format.read_magic(file) == (1, 0)
        return (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)

    def chunks(key: str) -> Iterator[bytes]:
        with openers[key]() as file:
            shape, fortran, dtype = header(file)
            parts = _read(file, math.prod(shape) * dtype.itemsize, dtype.itemsize)
            if fortran:
                whole = np.frombuffer(b"".join(parts), dtype).reshape(shape, order="F")
                parts = (whole.flat[start : start + CHUNK].tobytes() for start in range(0, whole.size, CHUNK))
            for part in parts:
                yield np.frombuffer(part, dtype).astype(dtype.newbyteorder("<"), copy=False).tobytes()

    tensors = {}
    for key, opener in openers.items():
        with opener() as file:
            shape, _, dtype = header(file)
        if dtype.hasobject:
            problem = f'holds Python objects in "{printable(key)}", and loading their pickle could run code.'
            raise UserError.at(where, problem, "Save arrays of numbers, or use JSON.")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize > limit:
            raise ValueError(f"the shape {shape} needs more bytes than it has")
        if name := names.get(dtype.newbyteorder("<")):
            tensors[key] = StoredTensor(name, shape, partial(chunks, key))
    return tensors
