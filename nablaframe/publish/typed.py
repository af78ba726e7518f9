"""Finds the numbers that an author typed by hand. Years, dates, names, and the numbers of sections and figures pass."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from html import unescape

from markdown_it.token import Token

from nablaframe.errors import Finding
from nablaframe.publish.page import Page, line_of

# After these words a number names something.
_LABELS = (
    *("figure", "fig.", "figs.", "table", "section", "sec.", "subsection", "chapter", "appendix", "appendices"),
    *("equation", "eq.", "eqs.", "algorithm", "listing", "theorem", "lemma", "definition", "footnote", "page", "p."),
    *("pp.", "version", "python", "pytorch", "cuda", "ubuntu", "llama", "gemma", "gemini", "claude", "qwen", "gpt"),
    *("cc by", "cc by-sa", "cc by-nc", "apache", "rfc", "iso", "ieee"),
)
_CAPITALISED = "Result|Experiment|Study|Hypothesis|Question|Part|Phase|Stage|Finding|Check"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?\b(?![.,]?\d|%)"
_COUNTED = (
    r"(?:steps|tokens|samples|examples|epochs|iterations|runs|rows|points|trials|items|images|neurons|ms|MB|times)"
)
_YEAR = rf"(?:1[6-9]\d\d|20[0-3]\d)(?:[a-z]|[–-]\d\d(?:\d\d)?)?\b(?![.,]?\d|\s?%|\s{_COUNTED}\b)"
_INDEX = r"\d+(?:\.\d+)*[a-zB]?\b(?![.,]?\d|\s?%)"
_NUMBER = r"(?P<number>[$€£]?\.?\d+(?:[.,]\d+)*(?:[eE][-+−]?\d+)?(?:%|[^\W\d]*))"
_DECIMAL = re.compile(r"\d*\.\d+(?!\d|\s*(?:em|ex|pt|mu|cm|mm)\b)|\d+\\%")
_NOT_PROSE = re.compile(
    r"(?is)<(script|style|pre|code|kbd|svg)\b.*?</\1>|<span class=.nf-literal.*?</span>|<!--.*?-->|<[^<>]*>"
)


@dataclass(frozen=True)
class Typed:
    where: str
    text: str
    marked: bool

    def finding(self) -> Finding:
        remedy = f"Read it from the evidence, or mark it: [{self.text}]{{.literal}}."
        return Finding(self.where, f"The number {self.text} is typed by hand.", remedy)


@cache
def _scanner(names: tuple[str, ...]) -> re.Pattern[str]:
    """Matches, from left to right, either something that passes or a `number`."""
    label = f"(?:(?i:{'|'.join(map(re.escape, (*_LABELS, *names)))})|{_CAPITALISED})"
    passing = (
        r"(?:https?://|www\.|doi:|arXiv:|10\.\d{4,}/)\S+",
        rf"\b{label}(?i:e?s|(?<=s\.))\s+\(?{_INDEX}(?:(?:,?\s+(?:and|or|to)\s+|,\s+|\s?[–-]\s?){_INDEX})*",
        rf"(?:\b{label}\s+\(?|§\s*){_INDEX}(?:(?:[–-]|\s+(?:and|or|to)\s+){_INDEX}(?!\s+(?:of\b|{_COUNTED})))?",
        rf"\d{{4}}-\d\d-\d\d|{_DAY}\s+{_MONTH}|\b{_MONTH}\s+{_DAY}|{_YEAR}",
        r"[^\W\d]\w*(?:[-@./]\w+)*",  # GPT-2, pass@1, L2, v1.2, Qwen3.6-35B
        r"[1-4]D\b|\d+\.\d+\.\d+|\[\d{1,2}\]|(?:^|(?<=[:;,.]\s)|(?<=and\s))\(\d\)",
    )
    return re.compile("|".join((*passing, _NUMBER)))


def _prose(children: Sequence[Token], marked: list[Token]) -> str:
    """The text that can hold a typed number, line for line. Spans marked as literal go into `marked`."""
    pieces: list[str] = []
    spans: list[bool] = []
    for child in children:
        if child.type == "span_open":
            spans.append(child.attrs.get("class") == "literal")
            marked += [child] * spans[-1]
        elif child.type == "span_close":
            spans.pop()
        breaks = "\n" * (child.type in ("softbreak", "hardbreak") or child.content.count("\n"))
        if any(spans):
            pieces.append(f"…{breaks}")
        elif child.type == "text":
            pieces.append(child.content)
        elif child.type == "math":  # x^2 is notation; 0.03 looks like a result
            pieces.append("\n".join(f"…{'…'.join(_DECIMAL.findall(line))}…" for line in child.content.split("\n")))
        elif child.type == "image":
            pieces.append(f"…{_prose(child.children or (), marked)}…")
        else:
            pieces.append(breaks or "…" * (child.nesting == 0))
    return "".join(pieces).replace("\\%", "%")


def typed_numbers(page: Page) -> Iterator[Typed]:
    scanner, previous = _scanner(page.front.names), ""
    for token in (*page.heading, *page.tokens):
        marked: list[Token] = []
        text, line = "", line_of(token)
        if token.type == "inline" and token.children:
            text, line = _prose(token.children, marked), line_of(token.children[0])
            if previous == "heading_open":
                text = re.sub(r"^\d{1,2}(?:\.\d{1,2})*[.):]?\s(?=[A-Z])", "", text)
        elif token.type == "html_block":
            text = unescape(_NOT_PROSE.sub(lambda match: "…" + "\n" * match[0].count("\n"), token.content))
        previous = token.type
        yield from (Typed(page.source.where(line_of(span)), "", marked=True) for span in marked)
        for match in scanner.finditer(text) if re.search(r"\d", text) else ():
            if match["number"]:
                yield Typed(page.source.where(line + text.count("\n", 0, match.start())), match[0], marked=False)
