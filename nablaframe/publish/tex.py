"""The page's values as named LaTeX macros, and its tables as booktabs, so that a paper cannot drift from the page."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from nablaframe.errors import Finding, UserError
from nablaframe.publish.article import Article
from nablaframe.publish.formula import describe
from nablaframe.publish.page import Page
from nablaframe.publish.refs import Ref
from nablaframe.publish.slots import Shown, Slot

_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "[": "{[}",
        "*": "{*}",
        "\u00a0": "~",
        "\n": " ",
        "\r": " ",
        **{sign: rf"\ensuremath{{{tex}}}" for sign, tex in (("−", "-"), ("±", r"\pm"), ("×", r"\times"))},
        **{
            sign: rf"\ensuremath{{{tex}}}"
            for sign, tex in (("≤", r"\le"), ("≥", r"\ge"), ("→", r"\to"), ("⇒", r"\Rightarrow"))
        },
    }
)
_MARKUP = {"em_open": r"\emph{", "strong_open": r"\textbf{", "em_close": "}", "strong_close": "}", "softbreak": " "}
_SPECS = str.maketrans({"%": "pct", "+": "signed", ",": "commas", ".": ""})
_PREAMBLE = r"""\newcommand{\nfrelease}{%s}
\newcommand{\nfvalue}[1]{\ifcsname nf:\detokenize{#1}\endcsname\csname nf:\detokenize{#1}\endcsname
  \else\errmessage{The report has no value named \detokenize{#1}}\fi}
"""


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _spelled(slot: Slot) -> str:
    """A comma between digits is braced, so that math mode puts no space after it."""
    return re.sub(r"(?<=\d),(?=\d)", "{,}", _escaped(slot.text))


def _dotted(ref: Ref) -> str:
    return (re.sub(r"\.\w+$", "", ref.file) + ref.pointer).replace("/", ".").replace("~1", "/")


def _own_name(value: Shown) -> str:
    """As an author would write it, without `ev`: `results.accuracy`, or `max(results.seeds)`."""
    name = describe(value.formula, [_dotted(ref) for ref in value.refs]).replace(" ", "").replace('"', "")
    return re.sub(r"[^A-Za-z0-9_.,:/()\[\]<>=!*+-]", lambda match: f"u{ord(match[0]):x}", name)


def _macros(articles: Sequence[Article], notes: list[Finding]) -> dict[str, Shown]:
    macros: dict[str, Shown] = {}
    clashes = []
    for value in (slot for article in articles for slot in article.used if isinstance(slot, Shown)):
        name = value.name or _own_name(value)
        if not value.name and len(name) > 120:
            notes.append(Finding(value.where, "A derived value here has no LaTeX macro.", 'Add `| named("NAME")`.'))
            continue
        if macros.setdefault(name, value).text == value.text:
            continue
        if value.name:
            problem = f"`{name}` already names another value, at {macros[name].where}."
            clashes.append(Finding(value.where, problem, "Choose another name."))
        else:
            macros.setdefault(f"{name}:{value.spec.translate(_SPECS) or 'plain'}", value)
    if clashes:
        raise UserError(*clashes)
    return macros


def _cell(page: Page, inline: Token) -> str:
    def spell(child: Token) -> str:
        if child.type == "math":
            return f"${child.content}$"
        if child.type == "code_inline":
            return rf"\texttt{{{_escaped(child.content)}}}"
        return _MARKUP.get(child.type) or _escaped(child.meta.get("words", child.content * (child.type == "text")))

    return page.slots.replace("".join(map(spell, inline.children or ())), _spelled)


def _tabular(alignment: str, rows: Sequence[Sequence[str]]) -> str:
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _tables(page: Page) -> Iterator[tuple[str, str]]:
    untitled = 0
    for frame in (token.meta["float"] for token in page.tokens if "float" in token.meta):
        figure = frame.label and frame.label.figure
        if figure and figure.declaration.is_table:
            table = figure.table()
            if table.cut:
                raise UserError.at(
                    f"site/{page.name}.md", f"The table {frame.label.id} is too long for LaTeX.", "Filter it."
                )
            cells = [list(map(_escaped, row)) for row in (table.header, *table.rows)]
            columns = zip(*table.rows, strict=True)
            sides = ("lr"[all(re.fullmatch(r"[+−]?[\d.,]+(e−?\d+|%)?|–", text) for text in texts)] for texts in columns)
            yield frame.label.id, _tabular("".join(sides), cells)
        elif frame.body and frame.body[0].type == "table_open":
            rows: list[list[str]] = []
            for token in frame.body:
                if token.type == "tr_open":
                    rows.append([])
                elif token.type == "inline":
                    rows[-1].append(_cell(page, token))
            styles = (
                str(token.attrs.get("style", "text-align:left")) for token in frame.body if token.type == "th_open"
            )
            untitled += frame.label is None
            name = frame.label.id if frame.label else f"untitled-{untitled}"
            yield name, _tabular("".join(style.removeprefix("text-align:")[0] for style in styles), rows)


def _places_in_tables(pages: Sequence[Page]) -> set[str]:
    return {
        slot.where
        for page in pages
        for token in page.tokens
        for part in (token.meta["float"].body if "float" in token.meta else ())
        for slot in page.slots.within(part.content)
        if isinstance(slot, Shown)
    }


def files(pages: Sequence[Page], articles: Sequence[Article], notes: list[Finding]) -> dict[str, bytes]:
    """`notes` gains the places in the prose whose values are left out. A table's are in its own file."""
    left_out: list[Finding] = []
    release = pages[0].release.id
    header = f"% Written by `nablaframe build --tex` from evidence release {release}. Do not edit.\n"
    lines = [
        f"\\expandafter\\newcommand\\csname nf:\\detokenize{{{name}}}\\endcsname{{{_spelled(value)}}}\n"
        for name, value in sorted(_macros(articles, left_out).items())
    ]
    in_tables = _places_in_tables(pages)
    notes += (note for note in dict.fromkeys(left_out) if note.where not in in_tables)
    texts = {"values.tex": _PREAMBLE % release + "".join(lines)}
    for page in pages:
        prefix = "" if page.name == "index" else f"{page.name}-"
        texts |= {f"tables/{prefix}{name.replace(':', '-')}.tex": text for name, text in _tables(page)}
    return {name: (header + text).encode(errors="replace") for name, text in texts.items()}
