"""Figures, tables and images become `<figure>`s, with a title, a caption and a place for their number and badges."""

import json
import re
from dataclasses import dataclass

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from nablaframe.errors import UserError
from nablaframe.publish.figures import Figure, declare
from nablaframe.publish.page import Label, Page, html_token, inline_token, line_of
from nablaframe.publish.slots import SLOT, Slots
from nablaframe.publish.yamltext import compose

_TITLE = re.compile(r"(Table|Figure|):\s+(?P<title>.*?)(?:\s*\{#(?P<id>[\w:.-]+)\}(?P<caption>.*))?", re.DOTALL)
_IMAGE = re.compile(
    r"(?P<image>!\[(?P<title>.*)\]\(.*\))(?:\{#(?P<id>[\w:.-]+)(?P<size> [^{}]*)?\}|\{(?P<unnamed>[^{}]*)\})?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Float:
    """The markup before and after the title is filled in when the page is rendered."""

    label: Label | None
    before: Token
    title: Token
    after: Token
    body: list[Token]
    caption: Token
    classes: str


def _frame(label: Label | None, title: Token, body: list[Token], caption: Token, classes: str) -> list[Token]:
    before, after = html_token(""), html_token("")
    before.meta["float"] = Float(label, before, title, after, body, caption, classes)
    below = [html_token('<div class="nf-caption">'), caption, html_token("</div>")] if caption.content else []
    return [before, title, after, *body, *below, html_token("</figure>\n")]


def _with_plain_values(text: str, slots: Slots) -> str:
    """A figure's YAML, with slots left only in its title and caption."""
    scalars: dict[int, yaml.ScalarNode] = {}
    try:
        root = compose(text) if SLOT.search(text) else None
    except (yaml.YAMLError, RecursionError):
        return text  # `declare` says what is wrong
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    pending, seen = [value for key, value in pairs if key.value not in ("title", "caption")], set()
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            scalars[node.start_mark.index] = node
        elif id(node) not in seen:
            seen.add(id(node))
            pending += [part for item in node.value for part in (item if isinstance(item, tuple) else [item])]
    for start, node in sorted(scalars.items(), reverse=True):
        if SLOT.search(node.value):
            swallowed = text.count("\n", start, node.end_mark.index) if node.style in ("|", ">") else 0
            new = json.dumps(slots.exact(node.value), ensure_ascii=False) + "\n" * swallowed
            text = text[:start] + new + text[node.end_mark.index :]
    return text


def _figure(page: Page, fence: Token) -> list[Token]:
    first = line_of(fence) + 1
    try:
        declaration = declare(_with_plain_values(fence.content, page.slots), "", first)
        title = inline_token(declaration.title, declaration.title_line)
        label = page.add_label(declaration.id, "Table" if declaration.is_table else "Figure", first, title)
        label.figure = Figure(declaration, page.release)
    except UserError as error:
        page.add_figure_faults(error)
        if (named := re.search(r"^id:\s*([\w-]+)", fence.content, re.MULTILINE)) and named[1] not in page.labels:
            page.add_label(named[1], "Figure", first)  # so that references to it are not reported too
        return []
    caption = inline_token(declaration.caption, declaration.caption_line)
    return _frame(label, title, [], caption, "nf-wide" if declaration.wide else "")


def _titled(page: Page, kind: str, match: re.Match[str] | None, line: int, body: list[Token]) -> list[Token]:
    named = match.groupdict() if match else {}
    title = inline_token(named.get("title") or "", line)
    below = match.string.count("\n", 0, len(match.string) - len((named.get("caption") or "").lstrip())) if match else 0
    label = None
    if match:
        label = page.add_label(named["id"] or page.free_id(kind.lower()), kind, line, title)
    return _frame(
        label, title, body, inline_token(named.get("caption") or "", line + below), f"nf-{kind.lower()}-float"
    )


def _paragraph(tokens: list[Token], place: int, pattern: re.Pattern[str]) -> re.Match[str] | None:
    is_paragraph = place < len(tokens) and tokens[place].type == "paragraph_open"
    return pattern.fullmatch(tokens[place + 1].content) if is_paragraph else None


def _read(page: Page, tokens: list[Token], place: int) -> tuple[list[Token], int]:
    """What stands for the tokens from `place` on, and where they end."""
    token, line = tokens[place], line_of(tokens[place])
    if token.type == "fence" and token.info.strip() == "figure":
        return _figure(page, token), place + 1
    title = _paragraph(tokens, place, _TITLE)
    start = place + 3 if title else place
    if start < len(tokens) and tokens[start].type == "table_open":
        end = next(end for end in range(start, len(tokens)) if tokens[end].type == "table_close") + 1
        after = None if title else _paragraph(tokens, end, _TITLE)
        if after and not (end + 3 < len(tokens) and tokens[end + 3].type == "table_open") and after[1] != "Figure":
            return _titled(page, "Table", after, line_of(tokens[end]), tokens[start:end]), end + 3
        return _titled(page, "Table", title, line, tokens[start:end]), end
    image = _paragraph(tokens, start, _IMAGE)
    if image and (title or image["id"]):
        size = re.sub(r"=(\d+%)", r'="\1"', image["size"] or image["unnamed"] or "")
        shown = inline_token(image["image"] + (size and f"{{{size}}}"), line_of(tokens[start]))
        return _titled(page, "Figure", title or image, line, [shown]), start + 3
    if title and title["id"]:
        page.fault(
            line,
            f"No {'image' if title[1] == 'Figure' else 'table'} follows this title.",
            "Leave one blank line between them.",
        )
    return [token], place + 1


def _floats(state: StateCore) -> None:
    page, place = Page.of(state.env), 0
    tokens: list[Token] = []
    while place < len(state.tokens):
        made, place = _read(page, state.tokens, place)
        tokens += made
    state.tokens[:] = tokens


def plugin(md: MarkdownIt) -> None:
    md.core.ruler.before("inline", "floats", _floats)
