"""Typesets math tokens as MathML, and numbers the equations that have an id."""

import re
from collections.abc import Iterator
from html import escape

from markdown_it.token import Token
from math_core import LatexError, LatexToMathML

from nablaframe.errors import Finding
from nablaframe.publish.page import Page, line_of
from nablaframe.publish.slots import SLOT, SLOT_RANGE

MAX_FORMULA = 10_000
_LABEL = re.compile(r"\\label\{([\w:.-]+)\}")
# We number whole equations ourselves, so an environment that numbers its lines becomes one that does not.
_ENVIRONMENT = re.compile(r"\\(begin|end)\{(align|split|gather|equation)\*?\}")
_UNNUMBERED = {"align": "aligned", "split": "aligned", "gather": "gathered", "equation": "gathered"}
_VALUE = re.compile(f"<mi[^>]*>([{SLOT_RANGE}]+)</mi>")


def _formulas(page: Page) -> Iterator[Token]:
    return (child for inline in page.inlines() for child in inline.children or () if child.type == "math")


def label_equations(page: Page) -> None:
    for token in _formulas(page):
        inner = _LABEL.search(token.content)
        if id_ := token.meta["id"] or (inner and inner[1]):
            token.meta["label"] = page.add_label(id_, "Equation", line_of(token))


def typeset(page: Page) -> None:
    try:
        converter = LatexToMathML(macros=dict(page.front.macros), fancy_error=False, allow_unreliable_rendering=True)
    except LatexError as error:
        page.findings.append(Finding(page.where_key("macros"), f"A macro cannot be read: {error}"))
        return
    for token in _formulas(page):
        page.has_math = True
        if len(token.content) > MAX_FORMULA:
            page.fault(line_of(token), f"A formula may have at most {MAX_FORMULA:,} characters.", "Split it.")
            continue
        tex = _ENVIRONMENT.sub(lambda match: f"\\{match[1]}{{{_UNNUMBERED[match[2]]}}}", _LABEL.sub("", token.content))
        tex = SLOT.sub(lambda match: match[0][len(match[0]) // 2], tex)
        try:
            mathml = converter.convert_with_local_state(tex, displaystyle=token.meta["display"])
        except LatexError as error:
            place, _, problem = str(error).partition(": ")
            below = tex.encode().count(b"\n", 0, int(place)) if place.isdecimal() else 0
            remedy = "Define commands of your own under `macros:` in the front matter. Write a price as \\$."
            page.fault(line_of(token) + below, f"The math cannot be typeset: {problem or place}", remedy)
            continue
        token.meta["html"] = _VALUE.sub(r"<mn>\1</mn>", mathml)
        if token.meta["display"]:
            label = token.meta.get("label")
            id_ = f' id="{escape(label.id)}"' if label else ""
            number = f'<span class="nf-equation-number">({label.number})</span>' if label else ""
            formula = f'<span class="nf-scroll" tabindex="0">{token.meta["html"]}</span>'
            token.meta["html"] = f'<span class="nf-equation"{id_}>{formula}{number}</span>'
