"""Each number and claim in a page's text, worked out again from evidence."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from nablaframe.audit.document import Document, Element
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import resolve
from nablaframe.evidence.data import parse_json
from nablaframe.evidence.layout import printable
from nablaframe.publish.formats import format_value
from nablaframe.publish.formula import evaluate
from nablaframe.publish.refs import Ref
from nablaframe.publish.slots import compact


def quoted(text: str, most: int = 80) -> str:
    """A stranger's text, made fit for a message."""
    return f"“{printable(text[:most])}{'…' * (len(text) > most)}”"


def named_refs(ev: str) -> str:
    refs = ev.split()
    return printable(" ".join(refs[:2]))[:200] + (f" and {len(refs) - 2:,} more" if len(refs) > 2 else "")


def _misprint(number: Element, value: Any) -> str | None:
    text = format_value(value, number.attributes.get("data-format", ""))
    if number.text != text:
        return f"The page says {quoted(number.text)}, where the evidence gives {quoted(text)}"
    stated, full = number.attributes.get("value", ""), value if isinstance(value, str) else compact(value)
    if stated != full and not _nearly(stated, value):
        return f"{quoted(text)} stands for the full value {quoted(stated)}, where the evidence gives {quoted(full)}"
    return None


def _nearly(stated: str, value: Any) -> bool:
    """`log` and `exp` differ in their last bit between systems."""
    try:
        return isinstance(value, float) and abs(float(stated) - value) <= 1e-12 * abs(value)
    except ValueError:
        return False


def check_prose(page: Document, data: Callable[[str], Any]) -> Iterator[Finding]:
    """`data` gives a file's value, or raises LookupError."""

    @cache
    def value_of(ev: str, formula: str) -> Any:
        inputs = [resolve(data(ref.file), ref.pointer) for ref in map(Ref.parse, ev.split())]
        return evaluate(parse_json(formula, "its formula"), inputs)

    for element, is_claim in [*((n, False) for n in page.numbers), *((claim, True) for claim in page.claims)]:
        ev = element.attributes.get("data-ev", "")
        subject = f"The claim {quoted(element.attributes.get('id', ''))}" if is_claim else quoted(element.text)
        try:
            value = value_of(ev, element.attributes.get("data-formula", '["ev",0]'))
            problem = (None if value else f"{subject} does not hold") if is_claim else _misprint(element, value)
        except (LookupError, ValueError, RecursionError, UserError) as error:
            problem = f"{subject} cannot be checked: {printable(str(error))[:200].rstrip('.')}"
        if not ev.split():
            yield Finding(element.where, f"{subject} names no evidence.")
        elif problem:
            yield Finding(element.where, f"{problem} ({named_refs(ev)}).")
