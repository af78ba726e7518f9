"""A page's optional YAML front matter."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import yaml

from nablaframe.errors import Finding
from nablaframe.publish.slots import Slots
from nablaframe.publish.template.source import Expanded
from nablaframe.publish.yamltext import compose

HEADING = ("title", "subtitle", "abstract")  # the keys that hold Markdown
_BLOCK = re.compile(
    r"""\A(\s*---[ \t]*\n)((?:(?:#[^\n]*\n|\n)*[ "']*[\w-]+[ "']*:.*?\n)??)(?:---|\.\.\.)[ \t]*\n""", re.DOTALL
)
_ALIASES = {"author": "authors", "number-sections": "number_sections", "license": "licence"}
_SHARED = ("authors", "date", "lang", "url", "licence", "bibliography", "css", "names", "macros")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Author:
    name: str
    affiliations: tuple[str, ...] = ()
    url: str = ""
    email: str = ""


@dataclass(frozen=True)
class FrontMatter:
    title: str = ""
    subtitle: str = ""
    abstract: str = ""
    description: str = ""
    authors: tuple[Author, ...] = ()
    date: str = ""
    doi: str = ""
    url: str = ""
    licence: str = ""
    lang: str = "en"
    keywords: tuple[str, ...] = ()
    bibliography: tuple[str, ...] = ()
    css: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()
    nav: str = ""
    layout: str = "article"
    toc: bool = True
    number_sections: bool = False
    names: tuple[str, ...] = ()
    namesakes: tuple[str, ...] = ()
    macros: Mapping[str, str] = field(default_factory=dict)
    lines: Mapping[str, int] = field(default_factory=dict)  # where each key that the page gave stands

    def under(self, index: "FrontMatter") -> "FrontMatter":
        """With what a report's pages share filled in from its first page."""
        return replace(self, **{key: getattr(index, key) for key in _SHARED if key not in self.lines})


KEYS = tuple(key.name for key in fields(FrontMatter) if key.name != "lines")


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _author(value: Any, text: Callable[[Any], str]) -> Author:
    value = value if isinstance(value, dict) else {"name": value}
    if not text(value.get("name", "")):
        raise ValueError("needs a `name` for each author")
    places = _several(value.get("affiliations") or value.get("affiliation"))
    affiliations = tuple(text(place.get("name") if isinstance(place, dict) else place) for place in places)
    url = text(value.get("url", "")) or (value.get("orcid") and f"https://orcid.org/{text(value['orcid'])[-19:]}")
    url = url if url and url.startswith(("http://", "https://")) else ""
    return Author(text(value["name"]), affiliations, url, text(value.get("email", "")))


def _read(key: str, value: Any, slots: Slots) -> Any:
    def text(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError("takes text. Put it in quotes")
        return (value if key in HEADING else slots.plain(value)).strip()

    usual = getattr(FrontMatter(), key)
    if key == "authors":
        names = re.split(r",\s+(?:and\s+)?|;\s+|\s+(?:and|&)\s+", value) if isinstance(value, str) else []
        are_people = len(names) > 1 and all(" " in name for name in names)  # unlike "Placeholder, Ada"
        return tuple(_author(author, text) for author in (names if are_people else _several(value)))
    if key == "layout" and value not in ("article", "wide"):
        raise ValueError("is `article` or `wide`")
    if isinstance(usual, tuple):
        return tuple(map(text, _several(value)))
    if isinstance(usual, dict):
        if not isinstance(value, dict):
            raise ValueError("takes `name: definition` pairs")
        return {name.removeprefix("\\"): text(definition) for name, definition in value.items()}
    if isinstance(usual, bool):
        if text(value).lower() not in _FLAGS:
            raise ValueError("is true or false")
        return _FLAGS[value.lower()]
    return text(value)


def split(source: Expanded, slots: Slots, findings: list[Finding], notes: list[Finding]) -> tuple[FrontMatter, str]:
    """The front matter, and the Markdown with blank lines in its place."""
    block = _BLOCK.match(source.text)
    if block is None:
        if re.match(r"\s*---[ \t]*\n[\w-]+:", source.text):
            findings.append(Finding(source.where(0), "The front matter is never closed.", "End it with a line of ---."))
        return FrontMatter(), source.text
    first, body = block[1].count("\n"), "\n" * block[0].count("\n") + source.text[block.end() :]
    try:
        root = compose(block[2])
        pairs = [(key, yaml.BaseLoader("").construct_document(value)) for key, value in (root.value if root else ())]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"The front matter is not valid YAML: {getattr(error, 'problem', 'it cannot be read')}."
        remedy = "Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation."
        findings.append(Finding(source.where(first + (mark.line if mark else 0)), problem, remedy))
        return FrontMatter(), body
    given: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for node, value in pairs:
        name = node.value if isinstance(node, yaml.ScalarNode) else "?"  # spelled out, nested aliases can be vast
        key, line = _ALIASES.get(name, name), first + node.start_mark.line
        if key not in KEYS:
            notes.append(Finding(source.where(line), f"`{key}` is ignored.", f"The keys are: {', '.join(KEYS)}."))
            continue
        try:
            given[key], lines[key] = _read(key, value, slots), line
        except ValueError as error:
            findings.append(Finding(source.where(line), f"`{key}` {error}."))
    return FrontMatter(**given, lines=lines), body
