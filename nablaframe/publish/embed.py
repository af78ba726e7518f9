"""Puts the exact bytes that a page shows into it, or beside it as classic scripts, and nothing else."""

import base64
import gzip
import io
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby

from nablaframe.errors import UserError
from nablaframe.evidence import Entry, Release, TensorInfo, table_layout
from nablaframe.evidence.layout import MANIFEST, source_name
from nablaframe.publish.slots import attributes, compact

Part = tuple[str, str | None]
"""A file, or one tensor in it."""

GZIP_FROM = 4096
MAX_INLINE = 2**20  # of base64; what only figures read rides beside the page from here on
MAX_BLOB = 256 * 2**20  # a browser's strings end at 512 MB


@dataclass(frozen=True)
class Blob:
    """A file or one tensor. Either `text` holds it, or it rides at `src` in dist/. `layout` says how to read a CSV."""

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
        return _script(attributes(named), self.text, self.gzipped)


def _script(named: str, text: str, gzipped: bool) -> str:
    return f'<script type="application/octet-stream"{named}{" data-gzip" * gzipped}>{text}</script>\n'


def _is_gzipped(part: Part, size: int) -> bool:
    return part[1] is None and size >= GZIP_FROM


def _encode(part: Part, data: bytes) -> bytes:
    if _is_gzipped(part, len(data)):
        packed = io.BytesIO()
        # Unlike gzip.compress(), this names no operating system.
        with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as file:
            file.write(data)
        data = packed.getvalue()
    return base64.b64encode(data)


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
    part, raw = (MANIFEST, None), release.manifest.raw
    return _script(" data-nf-manifest", _encode(part, raw).decode(), _is_gzipped(part, len(raw)))


def contents(release: Release, parts: Iterable[Part]) -> Iterator[tuple[Part, bytes]]:
    for (file, whole), group in groupby(parts, lambda part: (part[0], part[1] is None)):
        keys = [key for _, key in group]
        found = [release.read(file)] if whole else (each.data for each in release.tensors(file, map(str, keys)))
        yield from (((file, key), data) for key, data in zip(keys, found, strict=True))


def _sealed(release: Release, part: Part) -> Entry | TensorInfo:
    entry = release.manifest.entries[part[0]]
    return entry if part[1] is None else entry.tensors[part[1]]


def blobs(release: Release, lazy: Mapping[Part, bool], inline: Collection[str]) -> list[Blob]:
    """`lazy` has every part of one page. What is sure to ride beside the page is not read yet."""
    for part in lazy:
        if _sealed(release, part).size > MAX_BLOB:
            problem = f"A page can carry at most {MAX_BLOB >> 20} MB of one file or tensor."
            raise UserError.at(f"evidence/{part[0]}", problem, "Record the part that you show.")
    texts: dict[Part, str] = {}
    for part, data in contents(release, (part for part in lazy if part[0] in inline or not lazy[part])):
        if len(text := _encode(part, data)) <= MAX_INLINE or part[0] in inline:
            texts[part] = text.decode()

    def blob(file: str, tensor: str | None) -> Blob:
        part, is_table = (file, tensor), file.lower().endswith((".csv", ".tsv"))
        sealed = _sealed(release, part)
        src = None if part in texts else f"data/{sealed.sha256}.js"
        layout = compact(asdict(table_layout(file, release.read(file)))) if is_table else None
        return Blob(file, tensor, texts.get(part, ""), _is_gzipped(part, sealed.size), src, layout)

    return [blob(*part) for part in lazy]


def beside(release: Release, parts: Mapping[str, Part]) -> Iterator[tuple[str, bytes]]:
    """The scripts that ride beside the pages, by their `src`. They are made one at a time, so memory stays flat."""
    for src, (part, data) in zip(parts, contents(release, parts.values()), strict=True):
        yield src, b"".join((f'nablaframeData("{src}","'.encode(), _encode(part, data), b'");\n'))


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
