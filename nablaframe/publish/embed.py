"""Puts the exact bytes that a page shows into it, or beside it as classic scripts, and nothing else."""

import base64
import gzip
import hashlib
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby

from nablaframe.errors import UserError
from nablaframe.evidence import Release, table_layout
from nablaframe.evidence.layout import source_name
from nablaframe.publish.slots import attributes, compact

Part = tuple[str, str | None]
"""A file, or one tensor in it."""

GZIP_FROM = 4096
MAX_INLINE = 2**20  # of base64; what only figures read rides beside the page from here on
MAX_BLOB = 256 * 2**20  # a browser's strings end at 512 MB


@dataclass(frozen=True)
class Blob:
    """A file or one tensor. `src` is where in dist/ it rides, if not in the page; `layout` says how to read a CSV."""

    file: str
    tensor: str | None
    text: str
    gzipped: bool
    src: str | None
    layout: str | None

    def html(self) -> str:
        named = {
            "data-nf-file": self.file,
            "data-nf-tensor": self.tensor,
            "data-src": self.src,
            "data-layout": self.layout,
        }
        return _script(attributes(named), "" if self.src else self.text, self.gzipped)

    def beside(self) -> bytes:
        return f'nablaframeData("{self.src}","{self.text}");\n'.encode()


def _script(named: str, text: str, gzipped: bool) -> str:
    return f'<script type="application/octet-stream"{named}{" data-gzip" * gzipped}>{text}</script>\n'


def _encode(data: bytes, is_text: bool) -> tuple[str, bool]:
    gzipped = is_text and len(data) >= GZIP_FROM
    if gzipped:
        packed = io.BytesIO()
        with gzip.GzipFile(
            fileobj=packed, mode="wb", compresslevel=6, mtime=0
        ) as file:  # names no system, unlike compress()
            file.write(data)
        data = packed.getvalue()
    return base64.b64encode(data).decode(), gzipped


def decode(text: str, gzipped: bool, limit: int) -> bytes:
    """Raises ValueError if the text is damaged, or holds more than `limit` bytes."""
    data = base64.b64decode(text, validate=True)
    if gzipped:
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"damaged gzip data: {error}") from None
    if len(data) > limit:
        raise ValueError(f"more than {limit:,} bytes")
    return data


def manifest_html(release: Release) -> str:
    return _script(" data-nf-manifest", *_encode(release.manifest.raw, is_text=True))


def contents(release: Release, parts: Iterable[Part]) -> Iterator[tuple[Part, bytes]]:
    for (file, whole), group in groupby(parts, lambda part: (part[0], part[1] is None)):
        keys = [key for _, key in group]
        found = [release.read(file)] if whole else (each.data for each in release.tensors(file, map(str, keys)))
        for key, data in zip(keys, found, strict=True):
            if len(data) > MAX_BLOB:
                problem = f"A page can carry at most {MAX_BLOB >> 20} MB of one file or tensor."
                raise UserError.at(f"evidence/{file}", problem, "Record the part that you show.")
            yield (file, key), data


def blob(part: Part, data: bytes, inline: bool, lazy: bool) -> Blob:
    file, tensor = part
    text, gzipped = _encode(data, is_text=tensor is None)
    beside = not inline and (lazy or len(text) > MAX_INLINE)
    layout = compact(asdict(table_layout(file, data))) if file.lower().endswith((".csv", ".tsv")) else None
    return Blob(file, tensor, text, gzipped, f"data/{hashlib.sha256(data).hexdigest()}.js" if beside else None, layout)


def background(release: Release, files: Iterable[str]) -> list[str]:
    """What a reviewer's panel shows behind these files: their provenance, scripts and bars, and the log on those."""
    names: list[str] = []
    entries: set[str] = set()
    for sidecar, file in {release.files[file].provenance: file for file in files}.items():
        if sidecar and (record := release.provenance(file)):
            names += [sidecar, *map(source_name, record.sources.values())]
            for bar in release.bars_of(file):
                names.append(bar.file)
                entries.update(entry.id for entry in (bar.registered, *bar.outcomes, *bar.rulings))
            if vouch := release.vouch(file):
                entries.add(vouch.id)
    names += [entry.name for entry in release.log if entry.id in entries]
    return [name for name in dict.fromkeys(names) if name in release.manifest.files]
