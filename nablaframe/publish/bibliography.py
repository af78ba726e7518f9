"""BibTeX entries, as author-year citations and a list of references."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.publish.formats import spoken_list
from nablaframe.publish.sitefiles import placed, read_text

_VENUES = ("journal", "journaltitle", "booktitle", "school", "institution", "organization", "publisher", "howpublished")
_MAX_NAMED = 10
_MAX_FIELD = 2**20
_DELIMITERS = re.compile(r'\\.|[{}"#]')


@dataclass(frozen=True)
class Work:
    key: str
    cited_as: str
    authors: str
    year: str
    title: str
    venue: str
    url: str

    def html(self) -> str:
        stop = "" if self.title.endswith(("?", "!", ".")) else "."
        title = f'<a href="{escape(self.url)}">{escape(self.title or self.url)}</a>' if self.url else escape(self.title)
        cite = title and f"<cite>{title}</cite>{stop}"
        opening = (
            f"{escape(self.authors)} ({escape(self.year)}). {cite}"
            if self.authors
            else f"{cite} ({escape(self.year)})."
        )
        return f'<li id="ref-{escape(self.key)}">{opening}{self.venue and f" {escape(self.venue)}."}</li>\n'


@cache
def _decoder() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text  # type: ignore[import-untyped,unused-ignore]

    return LatexNodes2Text()


def _text(latex: str) -> str:
    if re.search(r"[\\$~`]|--|''", latex):
        return " ".join(_decoder().latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", latex)).split())
    return " ".join(re.sub("[{}]", "", latex).split())


def _people(names: str) -> tuple[str, str]:
    """As a citation names them, and as the list of references does."""
    from bibtexparser.middlewares.names import parse_single_name_into_parts, split_multiple_persons_names

    parts = [parse_single_name_into_parts(name, strict=False) for name in split_multiple_persons_names(names)]
    named = [name for name in parts if name.last != ["others"]]
    if not named:
        return "", ""
    short = [_text(" ".join([*name.von, *name.last])) for name in named]
    full = [_text(" ".join([*name.first, *name.von, *name.last, *name.jr])) for name in named[:_MAX_NAMED]]
    cited = spoken_list(short) if len(named) == len(parts) <= 2 else f"{short[0]} et al."
    return cited, spoken_list(full) if len(full) == len(parts) else f"{', '.join(full)} et al."


def _work(key: str, fields: Mapping[str, str]) -> Work:
    cited, authors = _people(fields.get("author") or fields.get("editor", ""))
    title, eprint = _text(fields.get("title", "")), fields.get("eprint", "")
    doi = re.sub(r"^https?://(dx\.)?doi\.org/", "", fields.get("doi", ""))
    typed = re.search(r"https?://[^\s{}]+", f"{fields.get('url', '')} {fields.get('howpublished', '')}")
    is_arxiv = bool(re.fullmatch(r"\d{4}\.\d{4,5}(v\d+)?", eprint))
    url = typed[0] if typed else f"https://doi.org/{doi}" if doi else f"https://arxiv.org/abs/{eprint}" * is_arxiv
    venue = next((fields[name] for name in _VENUES if fields.get(name) and "://" not in fields[name]), "")
    issue = fields.get("volume", "") + (f"({fields['number']})" if fields.get("number") else "")
    details = [venue or f"arXiv:{eprint}" * is_arxiv, issue, fields.get("pages", ""), fields.get("note", "")]
    year = _text(fields.get("year", "")) or fields.get("date", "")[:4] or "n.d."
    venue = ", ".join(filter(None, map(_text, details))).rstrip(".")
    return Work(
        key,
        cited or title or key,
        authors,
        year,
        title or ("" if authors or url else key),
        venue,
        url.replace("\\", ""),
    )


def _value(raw: str, strings: Mapping[str, str]) -> str:
    """A field's text: its parts, which `#` joins, are in braces or quotes or name a `@string`."""
    cuts, depth, quoted = [-1], 0, False
    for mark in _DELIMITERS.finditer(raw):
        depth += (mark[0] == "{") - (mark[0] == "}")
        quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not depth and not quoted:
            cuts.append(mark.start())
    parts = (raw[start + 1 : stop].strip() for start, stop in pairwise([*cuts, len(raw)]))
    text = ""
    for part in parts:
        text += part[1:-1] if part[:1] + part[-1:] in ("{}", '""') else strings.get(part.lower(), part)
        if len(text) > _MAX_FIELD:  # strings that double each other
            break
    return text[:_MAX_FIELD]


def read_entries(report: Path, files: Iterable[str], where: str, findings: list[Finding]) -> dict[str, dict[str, str]]:
    from bibtexparser.entrypoint import parse_string

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # its warnings come back below, as findings
    entries: dict[str, dict[str, str]] = {}
    strings: dict[str, str] = {}
    for file in files:
        try:
            library = parse_string(read_text(report, file).replace("\u00a0", " "), parse_stack=[])
        except UserError as error:
            findings += placed(error, where)
            continue
        for block in library.failed_blocks:
            reason = " ".join(str(getattr(block.error, "abort_reason", block.error)).split()).rstrip(".")
            findings.append(Finding(f"{file}:{(block.start_line or 0) + 1}", f"This entry cannot be read: {reason}."))
        for string in library.strings:
            strings[string.key.lower()] = _value(string.value, strings)
        for entry in library.entries:
            if odd := next((field.key for field in entry.fields if len(field.key.split()) != 1), None):
                where_odd = f"{file}:{(entry.start_line or 0) + 1}"
                findings.append(Finding(where_odd, f"{odd!r} is no field of {entry.key}.", "Look for stray text."))
            entries.setdefault(entry.key, {field.key.lower(): _value(field.value, strings) for field in entry.fields})
    return {key: _inherited(entries.get(fields.get("crossref", ""), {})) | fields for key, fields in entries.items()}


def _inherited(parent: Mapping[str, str]) -> dict[str, str]:
    """What a paper takes from the proceedings that its `crossref` names."""
    shared = {name: text for name, text in parent.items() if name not in ("title", "url", "doi", "pages")}
    return {"booktitle": parent["title"], **shared} if "title" in parent else shared


def cited_works(entries: Mapping[str, Mapping[str, str]], keys: Iterable[str]) -> dict[str, Work]:
    """In alphabetical order, with a letter after the year where two would be cited alike."""
    works = sorted(
        (_work(key, entries[key]) for key in set(keys)), key=lambda w: (w.cited_as.casefold(), w.year, w.key)
    )
    alike, seen = Counter((work.cited_as, work.year) for work in works), Counter[tuple[str, str]]()
    lettered = {}
    for work in works:
        name = work.cited_as, work.year
        letter = chr(ord("a") + seen[name] % 26) if alike[name] > 1 else ""
        lettered[work.key] = replace(work, year=work.year + letter)
        seen[name] += 1
    return lettered
