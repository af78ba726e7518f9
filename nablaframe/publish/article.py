"""A parsed page as HTML, with the evidence that it turned out to show."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from nablaframe.publish import embed
from nablaframe.publish.figures import Palette, render
from nablaframe.publish.markdown import to_html
from nablaframe.publish.page import Page
from nablaframe.publish.slots import Markup, Slot, Traced, attributes
from nablaframe.publish.syntax.floats import Float

_TAG_MEANINGS = {
    "judged": "Held to a bar that was registered beforehand",
    "recorded": "Recorded, with no bar",
    "feasibility": "An exploratory measurement",
    "quoted": "Quoted from other people’s work",
    "registered": "A bar, fixed by its hash in the decision log",
    "imported": "From a file whose origin is not recorded",
}


@dataclass(frozen=True)
class Article:
    title: str
    subtitle: str
    abstract: str
    body: str
    used: list[Slot]
    blobs: list[embed.Blob]


def badge(tag: str | None) -> str:
    tag = tag or "imported"
    return f'<span class="nf-badge" data-tag="{tag}" title="{_TAG_MEANINGS[tag]}">{tag}</span>'


def _files_in(slots: Iterable[Slot]) -> dict[str, None]:
    return dict.fromkeys(ref.file for slot in slots if isinstance(slot, Traced) for ref in slot.refs)


def _frame(page: Page, frame: Float, palette: Palette) -> None:
    label, figure = frame.label, frame.label and frame.label.figure
    files = [*_files_in(page.slots.within("".join(token.content for token in frame.body)))]
    files += [
        child.meta["evidence"] for token in frame.body for child in token.children or () if "evidence" in child.meta
    ]
    files += [read.file for read in figure.reads] if figure else []
    tags = {page.release.files[file].tag or "imported" for file in files if file not in page.release.bar_files}
    badges = "".join(f" {badge(tag)}" for tag in _TAG_MEANINGS if tag in tags)
    opening = f"<figure{attributes({'id': label.id if label else None, 'class': f'nf-float {frame.classes}'.strip()})}>"
    if label is None:
        frame.before.content = opening + (badges and f'<div class="nf-badges">{badges}</div>')
        return
    frame.before.content = (
        f'{opening}<figcaption class="nf-title"><span class="nf-label">{label.kind} {label.number}.</span> '
    )
    # Without scripts, a link to a figure's state still finds the figure.
    targets = "".join(f'<span class="nf-target" id="{escape(state)}"></span>' for state in dict.fromkeys(label.states))
    body = page.slots.add(Markup("", render(figure, palette))) if figure else ""
    frame.after.content = f"{badges}{targets}</figcaption>\n{body}"


def _blobs(page: Page, used: list[Slot]) -> list[embed.Blob]:
    release, prose = page.release, _files_in(used)
    lazy: dict[embed.Part, bool] = {(file, None): False for file in prose}
    for read in (read for figure in page.figures for read in figure.reads):
        lazy[read.file, read.tensor] = lazy.get((read.file, read.tensor), True) and read.lazy
    behind = embed.background(release, [*(file for file, _ in lazy), *page.images])
    lazy |= {(file, None): False for file in behind}
    return embed.blobs(release, lazy, inline={*prose, *behind})


def article_of(page: Page, palette: Palette) -> Article:
    for token in page.tokens:
        if "float" in token.meta:
            _frame(page, token.meta["float"], palette)
    parts = [page.slots.fill(to_html(tokens)) for tokens in (*([token] for token in page.heading), page.tokens)]
    used = [slot for _, slots in parts for slot in slots]
    title, subtitle, abstract, body = (html for html, _ in parts)
    return Article(title or escape(page.title), subtitle, abstract, body, used, _blobs(page, used))
