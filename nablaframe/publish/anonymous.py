"""A build for double-blind review: no commits, and no author's name in anything that it ships."""

import base64
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Manifest, Release
from nablaframe.publish.article import Article
from nablaframe.publish.embed import contents
from nablaframe.publish.frontmatter import Author
from nablaframe.publish.page import Page
from nablaframe.publish.theme import own_scripts

ARCHIVE = "anonymous.zip"
_CHUNK, _OVERLAP = 2**24, 1024
_BETWEEN = r"(?:[\s,._+~-]|%20|&nbsp;|\\n){0,8}"
_IMAGE = re.compile(rb"data:image/[\w+]+;base64,((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2,3})?)")
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{200,}")  # in which a short name would turn up by chance


class _Blinded(Release):
    """The same evidence, under sidecars that name no commit. Its manifest, and so its id, is its own."""

    def __init__(self, release: Release) -> None:
        self.__dict__.update(vars(release))
        records = {name: replace(record, commit=None, dirty=False) for name, record in release.ledger.records.items()}
        self._sidecars = {name: record.dump(name) for name, record in records.items()}
        entries = dict(release.manifest.entries)
        for name, raw in self._sidecars.items():
            entries[name] = replace(entries[name], size=len(raw), sha256=hashlib.sha256(raw).hexdigest())
        self.ledger, self.manifest = replace(release.ledger, records=records), Manifest.of(entries.values())
        self.id = self.manifest.id
        self.bars = release.bars
        self.log = tuple(entry for entry in release.log if not entry.who)  # so a page embeds no signed entry

    def read(self, name: str) -> bytes:
        return self._sidecars.get(name) or super().read(name)


def without_commits(release: Release) -> Release:
    return _Blinded(release)


def _spellings(word: str) -> str:
    """As typed, decomposed, without accents, and escaped for JSON or HTML."""
    decomposed = unicodedata.normalize("NFD", word)
    bare = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    forms = {word, unicodedata.normalize("NFC", word), decomposed, bare, json.dumps(word)[1:-1], escape(word)}
    return f"(?:{'|'.join(map(re.escape, sorted({*forms, word.replace(chr(39), '’')})))})"


def _words(author: Author) -> list[str]:
    """A name's words, with the family name last."""
    family, _, given = re.sub(r",?\s+(?:Jr|Sr|II|III|PhD)\.?$", "", author.name).partition(",")
    return re.findall(r"[^\s,]+", f"{given} {family}")


def _family_name(word: str) -> re.Pattern[str]:
    """With its capital, since many are plain words too; in any case where it names a folder."""
    name = _spellings(word)
    return re.compile(rf"(?<![^\W_])(?:{name}|{_spellings(word.upper())})(?![^\W_])|(?<=[/\\~])(?i:{name})(?=[/\\])")


def _traces(author: Author) -> re.Pattern[str]:
    """The name in either order, an initial with the family name, a path or handle, and the author's addresses."""
    words = _words(author)
    first, last = _spellings(words[0]), _spellings(words[-1])
    forms = [last]
    if len(words) > 1:
        middle = "".join(f"(?:(?:{_spellings(word)}|{re.escape(word[0])}){_BETWEEN})?" for word in words[1:-1])
        initial = re.escape(words[0][0])
        forms = [
            f"{first}{_BETWEEN}{middle}{last}",
            f"{last}{_BETWEEN}{first}",
            rf"{initial}\.\s?{last}|{last},\s?{initial}\.",
            rf"(?:home|users|github\.com|gitlab\.com|huggingface\.co)[/\\]+(?:{first}|{initial}?{last})",
        ]
    addresses = [re.escape(address.split("//")[-1].rstrip("/")) for address in (author.email, author.url) if address]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(forms + addresses)})(?![^\W_])", re.IGNORECASE)


def _chunks(source: bytes | Path) -> Iterator[str]:
    if isinstance(source, bytes):
        yield source.decode(errors="replace")
        return
    with source.open("rb") as file:
        tail = b""
        while chunk := file.read(_CHUNK):
            yield (tail + chunk).decode(errors="replace")
            tail = chunk[-_OVERLAP:]


def _shipped(
    pages: Sequence[Page], articles: Sequence[Article], files: Mapping[str, bytes | Path]
) -> Iterator[tuple[str, bytes | Path]]:
    """Each thing in the site, with what a page holds in base64 unpacked."""
    release = pages[0].release
    yield "evidence/manifest.json", release.manifest.raw
    parts = dict.fromkeys((blob.file, blob.tensor) for article in articles for blob in article.blobs)
    for (file, _), data in contents(release, parts):
        yield f"evidence/{file}", data
    for name, source in files.items():
        yield name, name.encode()
        if isinstance(source, bytes) and name.endswith(".html"):
            for image in _IMAGE.finditer(source):
                yield f"an image in {name}", base64.b64decode(image[1] + b"==")
            for script in own_scripts():
                source = source.replace(script.encode(), b"")
            yield name, _BASE64.sub(b"", source)
        else:
            yield name, source


def check(pages: Sequence[Page], articles: Sequence[Article], files: Mapping[str, bytes | Path]) -> None:
    authors = {author.name: author for page in pages for author in page.front.authors if _words(author)}
    excused = {name for page in pages for name in page.front.namesakes}
    traces = {name: _traces(author) for name, author in authors.items()}
    families = {name: _family_name(last) for name in authors if (last := _words(authors[name])[-1]) not in excused}
    remedy = "Take it out, or put it under {% if not anonymous %}."
    findings = []
    for where, source in _shipped(pages, articles, files):
        for text in _chunks(source):
            is_text = "\0" not in text and text.count("\ufffd") <= len(text) / 20  # bytes spell a short name by chance
            for name, pattern in traces.items():
                if match := pattern.search(text):
                    findings.append(Finding(where, f"“{match[0]}” would give away the author {name}.", remedy))
                elif is_text and name in families and (match := families[name].search(text)):
                    around = " ".join(text[max(0, match.start() - 30) : match.end() + 30].split())
                    problem = f"“{match[0]}”, in “{around}”, may give away the author {name}."
                    advice = (
                        f"If it means someone else, add `namesakes: [{_words(authors[name])[-1]}]` to the front matter."
                    )
                    findings.append(Finding(where, problem, f"{remedy} {advice}"))
    if findings:
        raise UserError(*dict.fromkeys(findings))
