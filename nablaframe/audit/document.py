"""A built page, read without a browser: its release, the bytes that it carries, and its numbers and claims."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from nablaframe.errors import UserError
from nablaframe.evidence.data import decode
from nablaframe.evidence.folder import read_small
from nablaframe.evidence.layout import printable

PAGE_FORMAT = "1"
MAX_PAGE_BYTES = 512 << 20  # a browser's strings end here
MAX_TAGS = 5_000_000
_OPENING = re.compile(rb"<html\b[^<>]*\bdata-nf-format=")


@dataclass(frozen=True)
class Element:
    where: str
    attributes: Mapping[str, str]
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass
class Document:
    """`carriers` hold embedded files and tensors, or name where these ride beside the page."""

    path: Path
    where: str
    source: str
    release: str = ""
    manifests: list[Element] = field(default_factory=list)
    carriers: list[Element] = field(default_factory=list)
    images: list[Element] = field(default_factory=list)
    numbers: list[Element] = field(default_factory=list)
    claims: list[Element] = field(default_factory=list)
    figures: int = 0
    pages: list[str] = field(default_factory=list)  # the files that its list of pages links to


class _Reader(HTMLParser):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.format: str | None = None
        self.whole = False
        self._open: tuple[str, Element] | None = None
        self._in_pages = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not attrs:
            return
        page = self.document
        named = {name: value or "" for name, value in reversed(attrs)}  # of two with one name, browsers take the first
        element = Element(f"{page.where}:{self.getpos()[0]}", named)
        if tag == "html" and self.format is None:
            self.format, page.release = named.get("data-nf-format"), named.get("data-release", "")
        elif tag == "script" and ("data-nf-file" in named or "data-nf-manifest" in named):
            (page.manifests if "data-nf-manifest" in named else page.carriers).append(element)
            self._open = tag, element
        elif tag == "data" and "data-ev" in named:
            page.numbers.append(element)
            self._open = tag, element
        elif tag == "img" and "data-nf-image" in named:
            page.images.append(element)
        elif tag == "nav":
            self._in_pages = named.get("class") == "nf-pages"
        elif tag == "a" and self._in_pages:
            page.pages.append(unquote(named.get("href", "")))
        elif "data-claim" in named:
            page.claims.append(element)
        elif "data-figure" in named:
            page.figures += 1

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open[1].pieces.append(data)

    def handle_endtag(self, tag: str) -> None:
        if self._open and self._open[0] == tag:
            self._open = None
        self._in_pages &= tag != "nav"
        self.whole |= tag == "html"


def is_built_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _OPENING.search(file.read(4096)) is not None


def read_document(path: Path, where: str) -> Document:
    source = decode(read_small(path, where, MAX_PAGE_BYTES), where).replace("\r\n", "\n")
    if not is_built_page(path):
        raise UserError.at(
            where, "is not a page that Nablaframe built.", "Name a report folder, or a page of its dist/."
        )
    if source.count("<") > MAX_TAGS:
        raise UserError.at(where, f"has more than the limit of {MAX_TAGS:,} tags.")
    reader = _Reader(Document(path, where, source))
    try:
        reader.feed(source)  # never closed: some Pythons take quadratic time over what is left unfinished
    except (AssertionError, ValueError):  # how HTMLParser refuses `<![`, and a character's endless number
        raise UserError.at(f"{where}:{reader.getpos()[0]}", "is damaged HTML.", "Ask for the page again.") from None
    if reader.format != PAGE_FORMAT:
        problem = f"has page format {printable(reader.format or 'none')[:20]}, and this Nablaframe reads {PAGE_FORMAT}."
        raise UserError.at(where, problem, "Upgrade Nablaframe.")
    if not reader.whole:
        raise UserError.at(where, "is cut short: it has no </html>.", "Ask for the page again.")
    return reader.document
