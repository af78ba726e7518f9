"""The page around an article: its template, style, fonts and script."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nablaframe.publish.article import Article, badge
from nablaframe.publish.compiled import CompiledTemplates
from nablaframe.publish.crossrefs import page_address
from nablaframe.publish.figures import runtime_script, runtime_style
from nablaframe.publish.frontmatter import FrontMatter
from nablaframe.publish.page import Page
from nablaframe.publish.review import Review, counted

_FOLDER = Path(__file__).parent
_FONT = re.compile(r'url\("(fonts/[\w-]+\.woff2)"\)')
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True,
        lstrip_blocks=True, keep_trailing_newline=True, optimized=False, bytecode_cache=CompiledTemplates(),
    )  # fmt: skip
    environment.filters |= {"badge": badge, "counted": counted, "address": page_address, "date": _spoken_date}
    return environment


@cache
def _asset(name: str) -> str:
    def embed(font: re.Match[str]) -> str:
        return f'url("data:font/woff2;base64,{base64.b64encode((_FOLDER / font[1]).read_bytes()).decode()}")'

    return _FONT.sub(embed, (_FOLDER / name).read_text(encoding="utf-8"))


def own_scripts() -> tuple[str, str]:
    """What every page carries, whoever wrote it."""
    return runtime_script(), _asset("reading.js")


def _spoken_date(date: str) -> str:
    iso = re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", date)
    return f"{int(iso[3])} {_MONTHS[int(iso[2]) - 1]} {iso[1]}" if iso else date


def _bibtex(front: FrontMatter, title: str, release_id: str) -> str:
    def tex(text: str) -> str:
        return re.sub(r"[&%#_${}]", r"\\\g<0>", text)

    year = re.search(r"\d{4}", front.date)
    words = [front.authors[0].name.split()[-1], year[0] if year else "", max(title.split()[:3], key=len)]
    fields = {
        "title": tex(title),
        "author": " and ".join(tex(author.name) for author in front.authors),
        "year": words[1],
        "doi": front.doi,
        "url": front.url,
        "note": f"Evidence release {release_id[:16]}",
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{re.sub('[^a-z0-9]', '', ''.join(words).lower()) or 'report'},\n{lines}}}"


def document(
    page: Page, pages: Sequence[Page], article: Article, review: Review, extras: Mapping[str, Any], anonymous: bool
) -> str:
    """`extras` has the author's `sheets` and `scripts`, the `manifest`, and whether it comes `with_evidence`."""
    front = replace(page.front, authors=(), doi="", url="") if anonymous else page.front
    sheets = ["base.css", "article.css", "print.css", *["math.css"] * page.has_math]
    sections = [label for label in page.labels.values() if label.kind == "Section" and label.level <= 2]
    navigation = [(other.name, other.front.nav or other.title) for other in pages]
    summary = front.description or page.text(page.heading[1]) or page.text(page.heading[2])
    return (
        _templates()
        .get_template("page.html")
        .render(
            page=page,
            front=front,
            article=article,
            review=review,
            release=page.release,
            summary=summary,
            anonymous=anonymous,
            affiliations=list(dict.fromkeys(place for author in front.authors for place in author.affiliations)),
            navigation=navigation if len(pages) > 1 else [],
            contents=[(label, page.text(label.title)) for label in sections if label.title] if front.toc else [],
            bibtex=_bibtex(front, page.title, page.release.id) if front.authors and page.name == "index" else "",
            style="".join(map(_asset, sheets)) + runtime_style(),
            own_scripts=own_scripts(),
            **extras,
        )
    )
