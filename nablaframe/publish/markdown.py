"""The Markdown parser and renderer: CommonMark, tables and footnotes, and our rules in their order."""

from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.attrs import attrs_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from nablaframe.publish.page import Page, line_of, words
from nablaframe.publish.slots import SLOT
from nablaframe.publish.syntax import callouts, dashes, floats, headings, math, references
from nablaframe.publish.syntax.code import code_block


def _locate(state: StateCore) -> None:
    """Gives every token inside a paragraph its own line."""

    def walk(children: Sequence[Token], line: int) -> None:
        for child in children:
            child.map = [line, line + 1]
            if child.type == "footnote_ref":
                note = state.env["footnotes"]["list"].get(child.meta["id"], {})
                walk(note.get("tokens", ()), line)
                if child.meta.get("label") and child.meta["label"] not in defined:
                    problem = f"The footnote [^{child.meta['label']}] has no text."
                    Page.of(state.env).fault(
                        line, problem, f"Add a paragraph that starts with [^{child.meta['label']}]:."
                    )
            walk(child.children or (), line)
            line += child.type in ("softbreak", "hardbreak") or child.content.count("\n")

    defined = {token.meta["label"] for token in state.tokens if token.type == "footnote_reference_open"}
    for token in state.tokens:
        if token.type == "inline":
            walk(token.children or (), line_of(token))


class Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def generated(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return tokens[idx].content

    def math(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(tokens[idx].meta.get("html", ""))

    mentions = math

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return code_block(tokens[idx].content, tokens[idx].info)

    def code_block(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return self.fence(tokens, idx)

    def table_open(self, *_: Any) -> str:
        return '<div class="nf-scroll" tabindex="0"><table>\n'

    def table_close(self, *_: Any) -> str:
        return "</table></div>\n"

    def th_open(self, tokens: Sequence[Token], idx: int, options: Any, env: EnvType) -> str:
        if not tokens[idx + 1].content:  # a header that says nothing is a plain cell to a screen reader
            tokens[idx].tag = tokens[idx + 2].tag = "td"
        return self.renderToken(tokens, idx, options, env)

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: EnvType) -> str:
        """A sentence gets room, and a range or a count stays on one line. A slot counts as one letter."""
        text = tokens[idx + 1].content
        if len(text) > 40 or (1 < len(text) <= 6 and SLOT.search(text)):
            tokens[idx].attrs["class"] = "nf-long" if len(text) > 40 else "nf-short"
        return self.renderToken(tokens, idx, options, env)

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: EnvType) -> str:
        number = tokens[idx].meta["label"].number
        return self.renderToken(tokens, idx, options, env) + (number and f'<span class="nf-number">{number}</span> ')

    def heading_close(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        id_ = escape(tokens[idx - 2].meta["label"].id)
        return f'<a class="nf-anchor" href="#{id_}" aria-hidden="true" tabindex="-1"></a></{tokens[idx].tag}>\n'

    def span_open(self, tokens: Sequence[Token], idx: int, options: Any, env: EnvType) -> str:
        if tokens[idx].attrs.get("class") == "literal":
            return '<span class="nf-literal">'
        return self.renderToken(tokens, idx, options, env)

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: EnvType) -> str:
        tokens[idx].attrs["alt"] = words(tokens[idx])
        return self.renderToken(tokens, idx, options, env) + str(tokens[idx].meta.get("note", ""))


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """An address may hold values, so `links` normalises it once they are spelled out."""
        return url


@cache
def markdown() -> MarkdownIt:
    md = _Parser("commonmark", {"typographer": True, "maxNesting": 60}, renderer_cls=Renderer)
    md.enable(["table", "strikethrough", "smartquotes"])
    footnote_plugin(md, always_match_refs=True)
    attrs_plugin(md, after=("span_close", "image"), spans=True, allowed=("class", "id", "width", "height"))
    gfm_autolink_plugin(md)
    md.disable("gfm_autolink_email")  # it would take mAP@0.5 for an address
    for rule in (math, references, headings, callouts, floats, dashes):
        rule.plugin(md)
    md.core.ruler.before("footnote_tail", "locate", _locate)
    md.add_render_rule("footnote_caption", lambda _, tokens, idx, *__: str(tokens[idx].meta["id"] + 1))
    md.add_render_rule("footnote_block_open", lambda *_: '<section class="nf-back"><h2 id="nf-notes">Notes</h2><ol>\n')
    return md


def parse(page: Page, text: str) -> None:
    tokens = markdown().parse(text, {"page": page})
    page.heading, page.tokens = tokens[:3], tokens[3:]


def to_html(tokens: Sequence[Token]) -> str:
    md = markdown()
    return str(md.renderer.render(tokens, md.options, {}))
