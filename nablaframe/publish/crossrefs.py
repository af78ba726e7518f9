"""Numbers figures, tables, equations and sections through the report, and resolves each `@key`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import quote

from markdown_it.token import Token

from nablaframe.publish.bibliography import Work, cited_works
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.page import Label, Page, html_token, line_of
from nablaframe.publish.syntax.references import Mention

_PREFIX = re.compile(r"(?i)(fig|tbl|tab|eq|sec)[-:]")
_LATEX = re.compile(r"\\(?:(?:paren|text|auto)?cite[pt]?|(?:eq|auto|[cC])?ref)\*?(?:\[[^\[\]]*\]){0,2}\{([^{}]+)\}")


def number(pages: Sequence[Page]) -> None:
    counts = Counter[str]()
    for page in pages:
        for label in page.labels.values():
            if label.kind in ("Figure", "Table", "Equation"):
                counts[label.kind] += 1
                label.number = str(counts[label.kind])
        if page.front.number_sections:
            _number_sections(page)


def _number_sections(page: Page) -> None:
    path: list[int] = []
    skipping = 0  # the level of the unnumbered section that we are in
    for token in page.tokens:
        if token.type == "heading_open":
            label = token.meta["label"]
            if not skipping or label.level <= skipping:
                skipping = 0 if token.meta["numbered"] and label.id != "references" else label.level
            if not skipping:
                path = [*path, 0][: label.level]
                path[-1] += 1
                label.number = ".".join(map(str, path))


def page_address(name: str) -> str:
    return f"{quote(name)}.html"


def address(label: Label, page: Page) -> str:
    return f"{'' if label.page == page.name else page_address(label.page)}#{quote(label.id, safe=':')}"


def find_label(key: str, page: Page, pages: Sequence[Page]) -> Label | None:
    """The page's own label comes first. `@fig-loss` also finds a figure whose id is `loss`."""
    ids = (key, _PREFIX.sub("", key, count=1)) if _PREFIX.match(key) else (key,)
    return next((other.labels[id_] for id_ in ids for other in (page, *pages) if id_ in other.labels), None)


def _citation(mention: Mention, work: Work, bracketed: bool) -> str:
    text = work.year if mention.year_only else f"{work.cited_as}, {work.year}"
    return text if bracketed else f"{work.cited_as} ({work.year})"


def _spell(token: Token, page: Page, pages: Sequence[Page], works: Mapping[str, Work]) -> None:
    parts: list[tuple[str, str]] = []
    for mention in token.meta["mentions"]:
        if work := works.get(mention.key):
            text = _citation(mention, work, token.meta["bracketed"])
            link = f'<a class="nf-cite" href="#ref-{quote(work.key, safe=":/")}">'
        elif label := find_label(mention.key, page, pages):
            owner = next(other for other in pages if other.name == label.page)
            text = (
                f"{label.kind}\u00a0{label.number}"
                if label.number
                else owner.text(label.title)
                if label.title
                else label.id
            )
            link = f'<a href="{address(label, page)}">'
        else:
            continue
        html = f"{escape(mention.before)}{link}{escape(text)}</a>{escape(mention.after)}"
        parts.append((html, mention.before + text + mention.after))
    frame = "({})" if token.meta["bracketed"] else "{}"
    token.meta["html"], token.meta["words"] = (frame.format("; ".join(part[i] for part in parts)) for i in (0, 1))


def _refuse_latex(page: Page) -> None:
    """Pasted from a paper, `\\cite{key}` would be published as typed."""
    for token in (child for inline in page.inlines() for child in inline.children or () if child.type == "text"):
        for match in _LATEX.finditer(token.content):
            keys = "; ".join(f"@{key.strip()}" for key in match[1].split(","))
            ours = keys if ";" not in keys and re.match(r"\\(citet|textcite|\w*ref)\b", match[0]) else f"[{keys}]"
            page.fault(line_of(token), f"{match[0]} is LaTeX.", f"Write {ours}, or put it in backticks to show it.")


def resolve_mentions(page: Page, pages: Sequence[Page], entries: Mapping[str, Mapping[str, str]]) -> None:
    _refuse_latex(page)
    tokens = [child for inline in page.inlines() for child in inline.children or () if child.type == "mentions"]
    keys = [(mention.key, token) for token in tokens for mention in token.meta["mentions"]]
    for key, token in keys:
        if key not in entries and not find_label(key, page, pages):
            ids = [id_ for other in pages for id_ in other.labels]
            what = "figure, table, equation or section" if _PREFIX.match(key) else "entry of the bibliography"
            advice = suggest(key, ids if _PREFIX.match(key) else entries)
            page.fault(line_of(token), f"@{key} names no {what}.", f"{advice} Write \\@ for a plain @.".strip())
    works = cited_works(entries, (key for key, _ in keys if key in entries))
    for token in tokens:
        _spell(token, page, pages, works)
    if works:
        _list_references(page, f'<ul class="nf-references">\n{"".join(work.html() for work in works.values())}</ul>\n')


def _list_references(page: Page, listing: str) -> None:
    """At the end of the author's own References section, or else of the page."""
    starts = [place for place, token in enumerate(page.tokens) if token.type in ("heading_open", "footnote_block_open")]
    own = next((place for place in starts if page.tokens[place].attrs.get("id") == "references"), None)
    if own is None:
        page.tokens.append(
            html_token(f'<section class="nf-back"><h2 id="nf-references">References</h2>\n{listing}</section>\n')
        )
    else:
        page.tokens.insert(next((place for place in starts if place > own), len(page.tokens)), html_token(listing))
