"""Checks each link, and puts each image and style sheet inside the page, so that it reads whole offline."""

import base64
import posixpath
import re
import unicodedata
from collections.abc import Sequence
from html import escape, unescape
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it.common.normalize_url import normalizeLink, validateLink
from markdown_it.token import Token

from nablaframe.errors import UserError
from nablaframe.publish.crossrefs import address, find_label, page_address
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.page import Page, line_of
from nablaframe.publish.sitefiles import MAX_IMAGE, locate, placed, read_bytes, read_text

MEDIA = {
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    **{f".{kind}": f"font/{kind}" for kind in ("woff2", "woff", "ttf", "otf")},
}
_REMOTE = re.compile(r"(?i)[a-z][a-z0-9+.-]*:|//")
_HTML_IMAGE = re.compile(r"""(?i)(<img\b[^<>]*?\ssrc=)("[^"]*"|'[^']*'|[^\s>]+)([^<>]*>)""")
_HTML_LOAD = re.compile(
    r"""(?i)<(?:(?:script|iframe|video|audio|source|embed)\b[^<>]*\ssrc|link\b[^<>]*\shref)=["']?(?!["']|data:)"""
)
_CSS_URL = re.compile(r"""(?is)/\*.*?\*/|@import\b|url\(\s*("[^"]*"|'[^']*'|[^)]*?)\s*\)""")
_GENERATED = re.compile(r"(?:nf-(?:review|notes|references)|claim-\d+|fn\d+|ref-.+|top)?")
_UNAUDITED = '<span class="nf-image-note">This image is hashed with the evidence. Its marks are not audited.</span>'


def data_uri(name: str, data: bytes) -> str:
    kind = MEDIA.get(posixpath.splitext(name)[1].lower())
    if kind is None:
        raise UserError.at("", f"A page cannot show {name}.", "Save the image as PNG, JPEG, SVG, GIF or WebP.")
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _local(target: str) -> str:
    if _REMOTE.match(target):
        raise UserError.at("", f"{target} would be fetched, and a page makes no request.", "Save a copy in site/.")
    return unicodedata.normalize("NFC", unquote(target)).replace("\0", "")


class Linker:
    def __init__(self, page: Page, pages: Sequence[Page], attachments: dict[str, Path]) -> None:
        self.page, self.pages, self.attachments = page, pages, attachments

    def run(self) -> None:
        inside = (child for inline in self.page.inlines() for child in inline.children or ())
        steps = {"link_open": self._link, "image": self._image, "html_block": self._html, "html_inline": self._html}
        for token in (*self.page.tokens, *inside):
            try:
                if token.type in steps:
                    steps[token.type](token)
            except UserError as error:
                self.page.findings += placed(error, self.page.source.where(line_of(token)))

    def _beside(self, name: str, token: Token) -> str:
        """A path is read from the file that the author typed it in, or else from site/."""
        folder = posixpath.dirname(self.page.source.where(line_of(token)))
        near = posixpath.normpath(f"{folder}/{name}")
        return near if (self.page.release.report / near).is_file() else posixpath.normpath(f"site/{name}")

    def _picture(self, target: str, token: Token) -> tuple[str, str | None]:
        """The image as a data: address, and its name in the release if it is evidence."""
        if target.startswith("data:"):
            return target, None
        release, name = self.page.release, _local(target)
        if evidence := re.fullmatch(r"(?:\.\./|/)*evidence/(.*)", name):
            if evidence[1] not in release.files:
                raise UserError.at("", f"The release has no {evidence[1]}.", suggest(evidence[1], release.files))
            if release.files[evidence[1]].size > MAX_IMAGE:
                raise UserError.at("", f"{name} is over the limit of {MAX_IMAGE >> 20} MB for an image.")
            self.page.images[evidence[1]] = None
            token.meta["evidence"] = evidence[1]
            return data_uri(name, release.read(evidence[1])), evidence[1]
        file = self._beside(name, token)
        if name in release.files and not (release.report / file).is_file():
            raise UserError.at("", f"There is no file {file}.", f"Did you mean `evidence/{name}`?")
        return data_uri(name, read_bytes(release.report, file)), None

    def _image(self, token: Token) -> None:
        token.attrs["src"], name = self._picture(self.page.slots.exact(str(token.attrs["src"])), token)
        if name:
            token.attrs["data-nf-image"], token.meta["note"] = name, _UNAUDITED

    def _html(self, token: Token) -> None:
        def embed(match: re.Match[str]) -> str:
            uri, name = self._picture(self.page.slots.exact(unescape(match[2].strip("\"'"))), token)
            if name is None:
                return f'{match[1]}"{escape(uri)}"{match[3]}'
            return f'{match[1]}"{uri}" data-nf-image="{escape(name)}"{match[3]}{_UNAUDITED}'

        token.content = re.sub(r"(?s)<!--.*?-->", "", token.content)  # an author's notes are not for readers
        if _HTML_LOAD.search(token.content):
            raise UserError.at("", "This HTML loads a file, and a page makes no request.", "Link to it instead.")
        token.content = _HTML_IMAGE.sub(embed, token.content)

    def _link(self, token: Token) -> None:
        target = self.page.slots.exact(str(token.attrs["href"]))
        if _REMOTE.match(target):
            token.attrs["href"] = normalizeLink(target)
            if not validateLink(normalizeLink(target)):
                raise UserError.at("", f"A link cannot lead to {target[:40]}.")
            return
        path, _, fragment = target.partition("#")
        name = _local(path)
        stem = re.fullmatch(r"(?:\.\.?/|/)*([^/]+)\.(?:md|html)", name)
        owner = next((page for page in self.pages if stem and page.name == stem[1]), None)
        if path and owner is None:
            file = self._beside(name, token)
            self.attachments[file.removeprefix("site/")] = locate(self.page.release.report, file)
            token.attrs["href"] = quote(file.removeprefix("site/")) + (fragment and f"#{fragment}")
        elif _GENERATED.fullmatch(fragment):
            token.attrs["href"] = (page_address(owner.name) if owner else "") + (
                f"#{fragment}" if fragment or not owner else ""
            )
        else:
            token.attrs["href"] = ";".join(self._places(fragment.split(";"), owner))

    def _places(self, fragments: list[str], owner: Page | None) -> list[str]:
        """`figure?control=option`, or several joined by `;`, opens figures in those states."""
        places = []
        for fragment in fragments:
            id_, _, state = fragment.partition("?")
            label = find_label(unquote(id_), owner or self.page, [] if owner else self.pages)
            if label is None:
                ids = [known for page in self.pages for known in page.labels]
                raise UserError.at("", f"The link #{id_} leads nowhere.", suggest(id_, ids))
            if state and label.figure and (problem := label.figure.check_state(state)):
                raise UserError.at("", f"The link to #{id_} cannot be opened: {problem.rstrip('.')}.")
            places.append((label, state and f"?{normalizeLink(state)}"))
        (first, state), *others = places
        rest = [label.id + more for label, more in others]
        if state or rest:
            first.states.append(";".join([first.id + state, *rest]))
        return [address(first, self.page) + state, *rest]


def style_sheet(report: Path, file: str) -> str:
    def embed(match: re.Match[str]) -> str:
        if match[0].lower() == "@import":
            raise UserError.at(file, "@import would be fetched.", "List each sheet under `css:` instead.")
        target = (match[1] or "#").strip("\"'")
        if target.startswith(("data:", "#")):
            return match[0]
        name = posixpath.normpath(posixpath.join(posixpath.dirname(file), _local(target)))
        return f'url("{data_uri(name, read_bytes(report, name))}")'

    return _CSS_URL.sub(embed, read_text(report, file)).replace("</", "<\\/")
