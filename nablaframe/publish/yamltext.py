"""YAML as a tree of nodes, each with its place in the text. Every scalar stays text."""

import re
from contextlib import suppress

import yaml

MAX_DEPTH = 100
_STRUCTURE = re.compile(r"(?m)^[ \u00a0-]*(?:[\w-]+:[ \u00a0]*)?")


def _check_depth(text: str) -> None:
    """The C loader builds its tree by recursion, and a deep one crashes PyYAML 6.0.2. Its events need none."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise RecursionError


def compose(text: str) -> yaml.Node | None:
    """Raises YAMLError, or RecursionError if it is nested too deeply."""
    # YAML takes a pasted no-break space, in an indent or after a key, for a letter.
    text = _STRUCTURE.sub(lambda match: match[0].replace("\u00a0", " "), text)
    node: yaml.Node | None
    with suppress(yaml.YAMLError, UnicodeError):
        _check_depth(text)
        node = yaml.compose(text, yaml.CBaseLoader)
        return node
    # Slower, but it names the character at fault, and reads a block of text that starts with a tab.
    node = yaml.compose(text, yaml.BaseLoader)
    return node
