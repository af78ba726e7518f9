"""Prepares Markdown for Jinja, and finds each output line's place in the author's files afterwards."""

import re
from dataclasses import dataclass

from nablaframe.publish.syntax.math import MATH

# Unicode's noncharacters, which no text holds.
_BRACE, _MARK_OPEN, _MARK_CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
MARK = f"{_MARK_OPEN}[^{_MARK_CLOSE}]*{_MARK_CLOSE}"
_MARKS = re.compile(MARK)

_TAG = r"\{%(?:(?!%\}|\{%).)*%\}"
_PROTECTED = re.compile(
    r"(?P<opener>^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?P<fence>(?P<tick>[`~])(?P=tick){2,})(?P<info>[^`\n]*)\n)"
    r"(?P<body>.*?)(?P<closer>^[ \t>]*(?P=fence)(?P=tick)*[ \t]*$|\Z)"
    r"|(?P<code>(?<!`)(?P<ticks>`+)(?!`)(?:(?!\n[ \t]*\n).)+?(?<!`)(?P=ticks)(?!`))"
    rf"|(?P<math>{MATH.pattern})"
    rf"|{_TAG}|\{{\{{(?:(?!\}}\}}|\{{\{{).)*\}}\}}|\\[`$\\]",
    re.DOTALL | re.MULTILINE,
)
# In math, two braces right after ^, _, a brace or a command are TeX's, unless a space or `ev` follows them.
_TEX_BRACE = re.compile(r"(?<=[\^_{}A-Za-z])\{(?=\{(?!\s|ev[.\[]))|\{(?=\{\{)")
_ID_BRACE = re.compile(r"\{(?=#[^\W_](?![^{}\n]*#\}))")
_HARD_SPACE = re.compile(r"(?m)^(#{2,6}|\A#)\u00a0")  # some keyboards type one right after a #
_LONE_TAGS = re.compile(rf"^[ \t]*((?:{_TAG}[ \t]*)+|\{{#(?:(?!#\}}).)*#\}}[ \t]*)\n", re.DOTALL | re.MULTILINE)


def _shield(match: re.Match[str]) -> str:
    if match["fence"] and match["info"].strip() == "figure":
        return match["opener"] + _PROTECTED.sub(_shield, match["body"]) + match["closer"]
    if match["fence"] or match["code"]:
        return match[0].replace("{", _BRACE)
    return _TEX_BRACE.sub(_BRACE, match[0]) if match["math"] else match[0]


def _swallow_line(match: re.Match[str]) -> str:
    """Moves the line's end inside its last tag, so that the line vanishes and later ones keep their numbers."""
    return re.sub(r"[-+]?[%#]\}$", lambda end: "\n" + end[0], match[1].rstrip())


def prepare(text: str) -> str:
    """Hides from Jinja the braces of code, TeX and `{#ids}`, and lets a line of nothing but tags leave no trace."""
    shielded = _ID_BRACE.sub(_BRACE, _PROTECTED.sub(_shield, text.removesuffix("\n") + "\n"))
    return _LONE_TAGS.sub(_swallow_line, _HARD_SPACE.sub(r"\1 ", shielded))


def mark_lines(text: str, file: str, line: int) -> str:
    *whole, rest = text.split("\n")
    return "".join(f"{part}{_MARK_OPEN}{file}:{line + i}{_MARK_CLOSE}\n" for i, part in enumerate(whole)) + rest


def unmarked(text: str) -> str:
    return _MARKS.sub("", text).replace(_BRACE, "{")


@dataclass(frozen=True)
class Expanded:
    """Markdown after Jinja, with the `file:line` that each of its lines came from."""

    text: str
    places: tuple[str, ...]

    @classmethod
    def of(cls, marked: str, file: str) -> "Expanded":
        places = [f"{file}:1"]
        for line in reversed(marked.split("\n")):
            marks = _MARKS.findall(line)
            places.append(marks[-1][1:-1] if marks else places[-1])
        return cls(unmarked(marked), tuple(places[:0:-1]))

    def where(self, line: int) -> str:
        return self.places[min(line, len(self.places) - 1)]
