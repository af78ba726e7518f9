"""As in Pandoc, `--` is an en dash, `---` an em dash and `...` an ellipsis. An option such as --strict stays."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

_SIGNS = {"---": "—", "--": "–", "...": "…"}
_TYPED = re.compile(r"(?<!-)(?:---|(?<=\S)(?<![(\[\"'])--|--(?!\S))(?!-)|(?<!\.)\.\.\.(?!\.)")


def _replace(state: StateCore) -> None:
    for inline in state.tokens:
        is_address = False
        for child in inline.children or ():
            if child.type == "text" and not is_address:
                child.content = _TYPED.sub(lambda match: _SIGNS[match[0]], child.content)
            elif child.markup == "autolink":
                is_address = child.type == "link_open"


def plugin(md: MarkdownIt) -> None:
    """markdown-it's own rule would also turn the (c) of a list into ©."""
    md.core.ruler.before("smartquotes", "dashes", _replace)
