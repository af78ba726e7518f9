"""`::: note Title` … `:::` sets a passage apart."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.container import container_plugin

from nablaframe.publish.page import Page, html_token, inline_token, line_of

_TITLED = ("note", "tip", "warning", "important", "caution")
_KINDS = (*_TITLED, "details", "wide")
_OPENING = re.compile(
    r"""\s*(?:\{\s*\.(?:callout-)?)?([\w-]*)(?:\s+title="([^"]*)"|\s+[\w-]+=(?:"[^"]*"|\w+))*\s*\}?\s*(.*)"""
)


def _expand(state: StateCore) -> None:
    page = Page.of(state.env)
    tokens: list[Token] = []
    closers: list[str] = []
    for token in state.tokens:
        if token.type == "container_callout_close":
            tokens.append(html_token(closers.pop()))
        elif token.type == "container_callout_open" and (opening := _OPENING.match(token.info)):
            kind = opening[1].lower()
            if kind not in _KINDS:
                page.fault(line_of(token), f"`{kind}` is no kind of call-out.", f"Choose from: {', '.join(_KINDS)}.")
            title = inline_token(opening[2] or opening[3] or kind.capitalize(), line_of(token))
            if kind == "wide":
                tokens.append(html_token('<div class="nf-wide">\n'))
            elif kind == "details":
                tokens += [html_token("<details><summary>"), title, html_token("</summary>\n")]
            else:
                start = f'<div class="nf-callout nf-{kind}" role="note"><p class="nf-callout-title">'
                tokens += [html_token(start), title, html_token("</p>\n")]
            closers.append("</details>\n" if kind == "details" else "</div>\n")
        else:
            tokens.append(token)
    state.tokens[:] = tokens


def plugin(md: MarkdownIt) -> None:
    container_plugin(md, "callout", validate=lambda info, *_: bool(info.strip()))
    md.core.ruler.before("inline", "callouts", _expand)
