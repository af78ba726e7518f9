"""The evidence that a page carries, held against the manifest that it carries."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nablaframe.audit.document import MAX_PAGE_BYTES, Document, Element
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Manifest, parse_data, table_layout
from nablaframe.evidence.folder import read_small, sha256
from nablaframe.evidence.layout import MAX_INDEX_BYTES, inside, printable
from nablaframe.publish.embed import MAX_BLOB, decode
from nablaframe.publish.refs import Ref
from nablaframe.publish.slots import compact

MAX_UNPACKED = 2 << 30  # bytes of evidence for one page; gzip packs a thousand to one
_BESIDE = re.compile(r"data/[0-9a-f]{64}\.js")
CHANGED = "The page was changed after it was built."


def hashed_name(file: str, tensor: str | None) -> str:
    """As the page's runtime lists what it has hashed."""
    return file if tensor is None else f"{file}#{tensor}"


def sealed_hash(manifest: Manifest, file: str, tensor: str | None) -> str | None:
    entry = manifest.files.get(file, {})
    return (entry if tensor is None else entry.get("tensors", {}).get(tensor, {})).get("sha256")


class Embedded:
    """Raises UserError if the manifest is unusable. `absent` names the files that should ride beside the page."""

    def __init__(self, page: Document) -> None:
        self.page = page
        self.findings: list[Finding] = []
        self.absent: list[str] = []
        self.sizes: dict[tuple[str, str | None], int] = {}  # of each file or tensor that matches its hash
        self._left = MAX_UNPACKED
        self._kept: dict[str, bytes] = {}
        self._parsed: dict[str, Any] = {}
        self.manifest = self._manifest()
        refs = (ref for shown in page.numbers + page.claims for ref in shown.attributes.get("data-ev", "").split())
        self._in_prose = {Ref.parse(ref).file for ref in refs}
        for element in page.carriers + page.images:
            try:
                self._check(element)
            except UserError as error:
                self.findings += error.findings
            if self._left <= 0:
                raise UserError.at(page.where, f"unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB.")

    def data(self, file: str) -> Any:
        """Raises LookupError unless the page carries the file as it was sealed."""
        if file not in self._kept:
            raise LookupError(f"the page holds no intact {file}")
        if file not in self._parsed:
            try:
                self._parsed[file] = parse_data(file, self._kept[file])
            except UserError as error:
                del self._kept[file]
                raise LookupError(str(error)) from None
        return self._parsed[file]

    def _unpack(self, element: Element, name: str, text: str, limit: int) -> bytes:
        try:
            data = decode(text, "data-gzip" in element.attributes, limit)
        except ValueError as error:
            self._left -= min(limit, 1000 * len(text))
            raise UserError.at(element.where, f"The embedded {name} is damaged ({error}).", CHANGED) from None
        self._left -= len(data)
        return data

    def _manifest(self) -> Manifest:
        page = self.page
        if len(page.manifests) != 1:
            raise UserError.at(page.where, f"holds {len(page.manifests)} manifests, and should hold one.", CHANGED)
        element = page.manifests[0]
        raw = self._unpack(element, "manifest.json", element.text, MAX_INDEX_BYTES)
        if sha256(raw) != page.release:
            raise UserError.at(element.where, "The embedded manifest.json does not hash to the release's id.", CHANGED)
        return Manifest.parse(raw, f"{element.where}: manifest.json")

    def _beside(self, element: Element, src: str) -> str | None:
        if not _BESIDE.fullmatch(src):
            raise UserError.at(element.where, f"The page loads evidence from {printable(src)[:80]}.", CHANGED)
        where = str(Path(self.page.where).parent / src)
        path = inside(self.page.path.parent.resolve(), src)
        if not path.exists():
            self.absent.append(where)
            return None
        script = read_small(path, where, MAX_PAGE_BYTES).decode("latin-1")
        self._left -= len(script) // 4
        call = re.fullmatch(rf'nablaframeData\("{re.escape(src)}","([^"]*)"\);\s*', script)
        if call is None:
            raise UserError.at(where, "holds something other than evidence.", "It was changed after it was built.")
        return call[1]

    def _check(self, element: Element) -> None:
        named = element.attributes
        is_image = "data-nf-file" not in named
        file, tensor = named["data-nf-image" if is_image else "data-nf-file"], named.get("data-nf-tensor")
        name, sealed = printable(hashed_name(file, tensor))[:200], sealed_hash(self.manifest, file, tensor)
        if sealed is None:
            raise UserError.at(element.where, f"The embedded {name} is not in the manifest.", CHANGED)
        if is_image:
            image = re.fullmatch(r"data:image/[\w+]+;base64,(.*)", named.get("src", ""))
            text = image[1] if image and "srcset" not in named else "?"
        elif "data-src" not in named:
            text = element.text
        elif (beside := self._beside(element, named["data-src"])) is None:
            return
        else:
            text = beside
        data = self._unpack(element, name, text, MAX_BLOB)
        if sha256(data) != sealed:
            raise UserError.at(element.where, f"The embedded {name} does not match its hash in the manifest.", CHANGED)
        self.sizes[file, tensor] = len(data)
        if tensor is None and file in self._in_prose:
            self._kept[file] = data
        if tensor is None and file.lower().endswith((".csv", ".tsv")):
            layout = compact(asdict(table_layout(file, data)))
            if named.get("data-layout") != layout:
                raise UserError.at(element.where, f"The page is told to read {name} otherwise than it is laid out.")
