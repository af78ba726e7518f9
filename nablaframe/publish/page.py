"""One page while it is being built: what the syntax rules read and add to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token
from markdown_it.utils import EnvType

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.publish.figures import Figure
from nablaframe.publish.frontmatter import FrontMatter
from nablaframe.publish.slots import Slots
from nablaframe.publish.template.source import Expanded


@dataclass
class Label:
    """Something that a link can point to. The report numbers it once every page is read."""

    id: str
    kind: str  # Figure, Table, Equation, Section, or "" for a bare anchor
    page: str
    title: Token | None = None
    level: int = 0  # a section's depth, from 1; 0 for one that is never numbered
    number: str = ""
    figure: Figure | None = None
    states: list[str] = field(default_factory=list)  # that links open the figure in


@dataclass
class Page:
    name: str
    release: Release
    slots: Slots
    source: Expanded
    front: FrontMatter
    findings: list[Finding]
    heading: list[Token] = field(default_factory=list)  # the title, subtitle and abstract
    tokens: list[Token] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    images: dict[str, None] = field(default_factory=dict)  # from the evidence, in order
    has_math: bool = False

    @staticmethod
    def of(env: EnvType) -> "Page":
        page: Page = env["page"]
        return page

    @property
    def figures(self) -> list[Figure]:
        return [label.figure for label in self.labels.values() if label.figure]

    @property
    def title(self) -> str:
        return self.text(self.heading[0]) or ("Report" if self.name == "index" else self.name)

    def fault(self, line: int, problem: str, remedy: str = "") -> None:
        self.findings.append(Finding(self.source.where(line), problem, remedy))

    def add_figure_faults(self, error: UserError) -> None:
        """A figure is declared with no file's name, and counts its lines in the expanded page."""
        for finding in error.findings:
            if finding.where.startswith(":"):
                self.fault(int(finding.where[1:]), finding.problem, finding.remedy)
            else:
                self.findings.append(finding)

    def where_key(self, key: str) -> str:
        return self.source.where(self.front.lines[key]) if key in self.front.lines else "site/index.md"

    def add_label(self, id_: str, kind: str, line: int, title: Token | None = None) -> Label:
        if id_ in self.labels:
            self.fault(line, f"The id `{id_}` is used twice on this page.", "Rename one.")
        self.labels[id_] = Label(id_, kind, self.name, title)
        return self.labels[id_]

    def free_id(self, wanted: str, taken: Sequence[str] = ()) -> str:
        candidates = (wanted if n == 1 else f"{wanted}-{n}" for n in range(1, len(self.labels) + len(taken) + 2))
        return next(id_ for id_ in candidates if id_ not in self.labels and id_ not in taken)

    def inlines(self) -> Iterator[Token]:
        return (token for token in (*self.heading, *self.tokens) if token.type == "inline")

    def text(self, inline: Token) -> str:
        return self.slots.plain(words(inline)).strip()


def words(inline: Token) -> str:
    """An inline token's text without markup. Slots stay as they are."""
    spelled = {"softbreak": " ", "hardbreak": " ", "html_inline": "", "footnote_ref": ""}
    return "".join(child.meta.get("words", spelled.get(child.type, child.content)) for child in inline.children or ())


def inline_token(text: str, line: int) -> Token:
    return Token("inline", "", 0, content=text.strip(), map=[line, line + 1], children=[])


def html_token(html: str) -> Token:
    """Markup of our own, unlike the author's `html_block`."""
    return Token("generated", "", 0, content=html)


def line_of(token: Token) -> int:
    return token.map[0] if token.map else 0
