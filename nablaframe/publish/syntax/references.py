"""`@key` and `[see @key, p. 3; @other]`: citations, and references to figures, tables, equations and sections."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from nablaframe.publish.slots import SLOT_RANGE

_KEY = rf"(?<![\w/.+{SLOT_RANGE}\\-])(-?)@([^\W\d]\w*(?:[:./-]\w+)*|\d+[^\W\d]\w*(?:[:.-]\w+)*)"
_BARE = re.compile(_KEY)
_BRACKETED = re.compile(r"\[([^\[\]]*@[^\[\]]*)\](?![(\[{])")
_ITEM = re.compile(rf"\s*(.*?){_KEY}(.*)", re.DOTALL)


@dataclass(frozen=True)
class Mention:
    key: str
    before: str = ""
    after: str = ""
    year_only: bool = False


def _read(state: StateInline) -> tuple[re.Match[str], list[Mention]] | None:
    if bare := _BARE.match(state.src, state.pos, state.posMax):
        return bare, [Mention(bare[2])]
    if group := _BRACKETED.match(state.src, state.pos, state.posMax):
        items = [_ITEM.fullmatch(item) for item in group[1].split(";")]
        if all(items):
            return group, [Mention(item[3], item[1], item[4].rstrip(), bool(item[2])) for item in items if item]
    return None


def _mentions(state: StateInline, silent: bool) -> bool:
    # While a link's text is measured (silent), a bracket that we took whole would count as a link inside a link.
    found = _read(state) if state.src[state.pos] in "@[" and not silent and not state.linkLevel else None
    if found is None:
        return False
    match, mentions = found
    token = state.push("mentions", "", 0)
    token.content, token.meta = match[0], {"mentions": mentions, "bracketed": match[0].startswith("[")}
    state.pos = match.end()
    return True


def plugin(md: MarkdownIt) -> None:
    md.inline.ruler.before("link", "mentions", _mentions)
