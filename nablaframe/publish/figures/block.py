"""A figure's YAML, read key by key, so that every fault is reported with its line.

Scalars stay text until a key asks for a number or a flag: `null`, `no` and `1e-3` are ordinary names of fields.
"""

import difflib
import math
from collections.abc import Collection, Iterable

import yaml

from nablaframe.errors import Finding, UserError
from nablaframe.publish.yamltext import compose

MAX_CHARACTERS = 100_000
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
# What other plotting tools call our keys and marks.
_ELSEWHERE = {"type": "mark", "kind": "mark", "color": "series", "hue": "series", "scatter": "dot", "point": "dot"}


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    if close := [_ELSEWHERE[word]] if _ELSEWHERE.get(word) in names else difflib.get_close_matches(word, names, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from: {', '.join(names[:30])}." if names else ""


class Block:
    """One YAML mapping. Faults collect in `findings`, which nested blocks share."""

    def __init__(self, node: yaml.Node, file: str, first_line: int, findings: list[Finding]) -> None:
        self.file, self.first_line, self.findings = file, first_line, findings
        self._node = node
        self._nodes: dict[str, yaml.Node] = {}
        if not isinstance(node, yaml.MappingNode):
            self.fault(None, "expected `key: value` pairs here.")
            return
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.fault(None, "YAML reads the braces here as a mapping.", "Put the text in quotes.")
            elif key.value in self._nodes:
                self.fault(key.value, f"`{key.value}` is given twice.", "Keep one.")
            else:
                self._nodes[key.value] = value

    @classmethod
    def parse(cls, text: str, file: str, first_line: int) -> "Block":
        where = f"{file}:{first_line}"
        if len(text) > MAX_CHARACTERS:
            raise UserError.at(
                where, f"a figure block may have {MAX_CHARACTERS:,} characters.", "Move data to evidence/."
            )
        try:
            node = compose(text)
        except RecursionError:
            raise UserError.at(where, "the figure block is nested too deeply.") from None
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            raise UserError.at(
                f"{file}:{first_line + (mark.line if mark else 0)}",
                f"the figure block is not valid YAML: {getattr(error, 'problem', error)}.",
                "Put quotes around text that holds `: ` or braces, or that starts with punctuation.",
            ) from None
        if node is None:
            raise UserError.at(where, "the figure block is empty.", "It needs `id`, `title`, `data` and `mark`.")
        return cls(node, file, first_line, [])

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def names(self) -> list[str]:
        return list(self._nodes)

    def line(self, key: str | None = None) -> int:
        """Where the key's value starts; for `key: |`, that is the line below."""
        node: yaml.Node = self._nodes.get(key or "", self._node)
        below = isinstance(node, yaml.ScalarNode) and node.style in ("|", ">")
        return int(self.first_line + node.start_mark.line + below)

    def where(self, key: str | None = None) -> str:
        return f"{self.file}:{self.line(key)}"

    def fault(self, key: str | None, problem: str, remedy: str = "") -> None:
        self.findings.append(Finding(self.where(key), problem, remedy))

    def allow(self, keys: Collection[str]) -> None:
        for key in self._nodes:
            if key not in keys:
                self.fault(key, f"`{key}` means nothing here.", suggest(key, keys))

    def require(self, key: str, remedy: str = "") -> None:
        if key not in self._nodes:
            self.fault(None, f"`{key}` is missing.", remedy)

    def is_mapping(self, key: str) -> bool:
        return isinstance(self._nodes.get(key), yaml.MappingNode)

    def texts(self, key: str) -> tuple[str, ...]:
        """One text or a list of them."""
        node = self._nodes.get(key)
        if node is None:
            return ()
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not items or not all(isinstance(item, yaml.ScalarNode) for item in items):
            self.fault(key, f"`{key}` takes text.", "Put text that starts with a brace or a bracket in quotes.")
            return ()
        if not all(item.value or getattr(item, "style", None) for item in items):
            self.fault(key, f"`{key}` is empty.", "Text that starts with # needs quotes.")
        return tuple(item.value for item in items)

    def text(self, key: str, default: str = "") -> str:
        if isinstance(self._nodes.get(key), yaml.SequenceNode):
            self.fault(key, f"`{key}` takes one value, not a list.", "Put text that starts with a bracket in quotes.")
            return default
        return next(iter(self.texts(key)), default)

    def choice(self, key: str, choices: Collection[str], default: str = "") -> str:
        text = self.text(key, default)
        if text == default or text in choices:
            return text
        self.fault(key, f"`{key}` cannot be `{text}`.", suggest(text, choices))
        return default

    def flag(self, key: str) -> bool:
        text = self.text(key, "false")
        if text.lower() not in _FLAGS:
            self.fault(key, f"`{key}` is true or false, not `{text}`.")
        return _FLAGS.get(text.lower(), False)

    def numbers(self, key: str) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, self.texts(key)))
        except ValueError:
            numbers = (math.nan,)
        if all(map(math.isfinite, numbers)):
            return numbers
        self.fault(key, f"`{key}` takes numbers.")
        return ()

    def number(self, key: str) -> float | None:
        return next(iter(self.numbers(key)), None)

    def integer(self, key: str, least: int, most: int) -> int | None:
        number = self.number(key)
        if number is not None and not (number.is_integer() and least <= number <= most):
            self.fault(key, f"`{key}` is a whole number from {least} to {most}.")
            return None
        return None if number is None else int(number)

    def _nested(self, node: yaml.Node, short_for: str) -> "Block":
        """With `short_for`, bare text stands for `{short_for: text}`."""
        if short_for and isinstance(node, yaml.ScalarNode):
            node = yaml.MappingNode("", [(yaml.ScalarNode("", short_for), node)], node.start_mark, node.end_mark)
        return Block(node, self.file, self.first_line, self.findings)

    def child(self, key: str, short_for: str = "") -> "Block":
        empty = yaml.MappingNode("", [], self._node.start_mark, self._node.end_mark)
        return self._nested(self._nodes.get(key, empty), short_for)

    def children(self, key: str, short_for: str = "") -> list["Block"]:
        node = self._nodes.get(key)
        if node is None:
            return []
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return [self._nested(item, short_for) for item in items]
