"""Headings get ids, and the first becomes the title of a page that has none."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from nablaframe.publish.frontmatter import HEADING
from nablaframe.publish.page import Page, inline_token, line_of

_ATTRIBUTES = re.compile(r"\s*\{(?=[#.-])(?:#(?P<id>[\w:.-]+))?\s*(?P<unnumbered>\.unnumbered|-)?\}$")
_HTML_ID = re.compile(r"""<[^<>]*\s(?:id|name)=["']?([^\s"'>]+)""")


def _take_title(state: StateCore) -> None:
    """Puts the title, subtitle and abstract first, to be parsed with the rest."""
    page, tokens = Page.of(state.env), state.tokens
    front = page.front
    heading = [inline_token(getattr(front, key), front.lines.get(key, 0)) for key in HEADING]
    if tokens and tokens[0].tag == "h1":
        title = _ATTRIBUTES.sub("", tokens[1].content)
        if not front.title or title == front.title:
            heading[0] = inline_token(title, line_of(tokens[1]))
            del tokens[:3]
    tokens[:0] = heading


def _name_sections(state: StateCore) -> None:
    page = Page.of(state.env)
    places = [place for place, token in enumerate(state.tokens) if token.type == "heading_open"]
    given = {place: _ATTRIBUTES.search(state.tokens[place + 1].content) for place in places}
    reserved = [match["id"] for match in given.values() if match and match["id"]]
    above: list[int] = []
    for place, match in given.items():
        opening, inline, closing = state.tokens[place : place + 3]
        typed = int(opening.tag[1])
        # Levels follow the nesting, whichever number of # it starts from and whichever it skips.
        above = [*(level for level in above if level < typed), typed]
        opening.tag = closing.tag = f"h{min(len(above) + 1, 6)}"
        inline.content = _ATTRIBUTES.sub("", inline.content)
        slug = re.sub(r"[^\w\s-]", "", page.slots.plain(inline.content).lower()).split()
        id_ = (match and match["id"]) or page.free_id("-".join(slug) or "section", reserved)
        label = page.add_label(id_, "Section", line_of(inline), inline)
        label.level = len(above)
        opening.attrs["id"] = id_
        opening.meta = {"label": label, "numbered": not (match and match["unnumbered"])}


def label_anchors(page: Page) -> None:
    """Ids that the author gave in HTML or to a span."""
    for token in (*page.tokens, *(child for inline in page.inlines() for child in inline.children or ())):
        ids = _HTML_ID.findall(token.content) if token.type.startswith("html_") else []
        for id_ in [str(token.attrs["id"])] if token.type == "span_open" and "id" in token.attrs else ids:
            if id_ not in page.labels:
                page.add_label(id_, "", line_of(token))


def plugin(md: MarkdownIt) -> None:
    md.core.ruler.before("inline", "title", _take_title)
    md.core.ruler.before("inline", "sections", _name_sections)
