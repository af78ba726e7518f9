"""Jinja stops at its first syntax error. This finds each broken tag and stands in for it, so that the page goes on."""

import re
from collections.abc import Iterator
from itertools import islice

from jinja2 import Environment, TemplateSyntaxError

from nablaframe.errors import Finding

FAILED = "_failed"  # a global whose uses add no findings
BRACES = "To show braces as they are, put them in `code` or between {% raw %} and {% endraw %}."
_OPENING = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw\s*[-+]?%\}|\{#.*?#\}|(\{[{%#])[-+]?\s*(\w*)", re.DOTALL)
_BOUNDARY = re.compile(r"\{\{\s|\{%|\n[ \t]*\n|\Z")
_CLOSERS = {"{{": re.compile(r"\}(?=\})"), "{%": re.compile(r"%(?=\})"), "{#": re.compile(r"#(?=\})")}
_STAND_INS = {
    "for": f"for _ in {FAILED}",
    "macro": "macro _()",
    "call": f"call {FAILED}()",
    "filter": "filter trim",
    "with": "with",
    "block": "block _",
    **{name: f"{name} {FAILED}" for name in ("if", "claim")},
}
_INSIDE = {"elif": ("if",), "else": ("if", "for"), "break": ("for",), "continue": ("for",)}


def _opens_a_block(name: str, tag: str) -> bool:
    return name in _STAND_INS or (name == "set" and bool(re.fullmatch(r"\W*set\s+\w+\s*(\|.*)?[-+]?%\}", tag)))


def _fault(environment: Environment, name: str, tag: str) -> str:
    """What is wrong with one tag, taken alone. `name` is empty for an expression."""
    if name in _INSIDE or name.startswith("end"):
        tag = {"elif": f"{{% if x %}}{tag}{{% endif %}}"}.get(name, "")
    elif _opens_a_block(name, tag):
        tag += f"{{% end{name} %}}"
    try:
        environment.parse(tag)
    except TemplateSyntaxError as error:
        return f"{(error.message or '').rstrip('.')}."
    return ""


def _tags(environment: Environment, text: str) -> Iterator[tuple[int, int, str, str]]:
    """Each tag's start, end, name and fault."""
    end = 0
    while opening := _OPENING.search(text, end):
        start, end = opening.span()
        if not opening[1]:
            continue
        name = opening[2] if opening[1] == "{%" else ""
        ends = [closer.end() + 1 for closer in islice(_CLOSERS[opening[1]].finditer(text, start + 2, start + 5000), 4)]
        if whole := next((stop for stop in ends if not _fault(environment, name, text[start:stop])), None):
            end, fault = whole, ""
        elif ends and (boundary := _BOUNDARY.search(text, end)) and ends[0] <= boundary.start():
            end, fault = ends[0], _fault(environment, name, text[start : ends[0]])
        else:
            stop = re.compile(r"\}|(?=\n|\{[{%])|\Z").search(text, start + 2)
            end, fault = stop.end() if stop else end, f"This `{opening[1]}` is not closed."
        yield start, end, name, fault


def _stand_in(name: str, tag: str) -> str:
    named = re.match(r"\W*(?:set|macro)\s+([^\W\d]\w*)", tag)
    assigned = f"{{% set {named[1]} = {FAILED} %}}" if named else ""
    statement = f"elif {FAILED}" if name == "elif" else _STAND_INS.get(name)
    return assigned + (f"{{% {statement} %}}" if statement else "" if name else "…")


def repaired(environment: Environment, text: str, file: str) -> tuple[str, list[Finding]]:
    """`text` with its lines where they were, and what had to be mended."""
    pieces: list[str] = []
    findings: list[Finding] = []
    opened: list[tuple[str, str]] = []
    done, line = 0, 1

    def close(keep: int) -> None:
        while len(opened) > keep:
            block, where = opened.pop()
            findings.append(Finding(where, f"This `{block}` is never closed.", f"Add {{% end{block} %}}."))
            pieces.append(f"{{% end{block} %}}")

    for start, end, name, fault in _tags(environment, text):
        line += text.count("\n", done, start)
        pieces.append(text[done:start])
        tag, where, blocks = text[start:end], f"{file}:{line}", [block for block, _ in opened]
        breaks = tag.count("\n")
        owners = _INSIDE.get(name) or ((name.removeprefix("end"),) if name.startswith("end") else ())
        if owners and not set(owners) & set(blocks):
            findings.append(Finding(where, f"This `{name}` belongs to no open block."))
            tag = ""
        elif name.startswith("end"):
            close(len(blocks) - blocks[::-1].index(owners[0]))
            opened.pop()
        elif _opens_a_block(name, tag) and not (fault and name == "set"):
            opened.append((name, where))
        if tag and fault:
            findings.append(Finding(where, fault, BRACES))
            tag = f"{{% {name} %}}" if owners and name != "elif" else _stand_in(name, tag)
        pieces.append(tag + "{#" + "\n" * (breaks - tag.count("\n")) + "#}")
        done, line = end, line + breaks
    pieces.append(text[done:])
    close(0)
    return "".join(pieces), findings
