r"""TeX between $…$, \(…\), $$…$$ or \[…\] is math. Prices are not."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from nablaframe.publish.slots import SLOT_RANGE

_ID = r"(?:[ \t]*\{#(?P<id>[\w:.-]+)\})?"
_SAME_PARAGRAPH = r"(?!\n[ \t]*\n)"
# As in Pandoc: no space just inside the dollars, and no digit (or value) just after the second.
MATH = re.compile(
    rf"\$\$(?P<dollars>(?:{_SAME_PARAGRAPH}(?:\\.|[^\\$]))+?)\$\$"
    rf"|\\\[(?P<brackets>(?:{_SAME_PARAGRAPH}(?:\\[^\[]|[^\\]))+?)\\\]"
    rf"|\\\((?P<parens>(?:{_SAME_PARAGRAPH}(?:\\[^(]|[^\\]))+?)\\\)"
    rf"|(?P<bare>\\begin\{{(?P<name>(?:equation|align|gather)\*?)\}}(?:{_SAME_PARAGRAPH}(?!\\begin\{{(?P=name)\}}).)+?"
    r"\\end\{(?P=name)\})"
    rf"|\$(?!\s)(?P<dollar>(?:{_SAME_PARAGRAPH}(?:\\.|[^\\$`]))+)(?<!\s)\$(?![\d{SLOT_RANGE}]|\{{\{{)",
    re.DOTALL,
)
_LABELLED = re.compile(rf"(?:{MATH.pattern}){_ID}", re.DOTALL)


def _tex(match: re.Match[str]) -> str:
    return match["dollars"] or match["brackets"] or match["parens"] or match["bare"] or match["dollar"]


def _inline(state: StateInline, silent: bool) -> bool:
    match = _LABELLED.match(state.src, state.pos, state.posMax) if state.src[state.pos] in "$\\" else None
    if match is None:
        return False
    if not silent:
        token = state.push("math", "math", 0)
        token.content = _tex(match)
        token.meta = {"display": not (match["dollar"] or match["parens"]), "id": match["id"]}
    state.pos = match.end()
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Display math is a paragraph of its own, so that a line of it that starts with - or = is not Markdown."""
    place = state.bMarks[start] + state.tShift[start]
    if state.is_code_block(start) or not state.src.startswith(("$$", "\\[", "\\begin"), place):
        return False
    stop = next((line for line in range(start, end) if state.isEmpty(line)), end)
    text = state.getLines(start, stop, state.blkIndent, False).strip()
    match = _LABELLED.match(text)
    if match is None or text[match.end() :].partition("\n")[0].strip():
        return False
    if not silent:
        state.line = start + match[0].count("\n") + 1
        token = state.push("inline", "", 0)
        token.content, token.map, token.children = match[0], [start, state.line], []
    return True


def plugin(md: MarkdownIt) -> None:
    md.inline.ruler.before("escape", "math", _inline)
    md.block.ruler.before("table", "math", _block, {"alt": ["paragraph", "reference", "blockquote", "list"]})
