"""Builds a report: verify, compose, render, embed, write."""

from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.evidence.layout import source_name
from nablaframe.publish import anonymous, embed, output, tex, theme
from nablaframe.publish.article import Article, article_of
from nablaframe.publish.figures import Figure, Palette, custom_script
from nablaframe.publish.links import style_sheet
from nablaframe.publish.page import Page
from nablaframe.publish.report import compose
from nablaframe.publish.review import review_of
from nablaframe.publish.sitefiles import placed
from nablaframe.publish.template.lookup import natural
from nablaframe.publish.typed import typed_numbers


@dataclass(frozen=True)
class Options:
    strict: bool = False
    tex: bool = False
    with_evidence: bool = False
    anonymous: bool = False


@dataclass(frozen=True)
class Rendered:
    """A site in memory. `files` and `beside` are by their path in dist/; `published` names the evidence in them."""

    release: Release
    pages: list[str]
    files: dict[str, bytes | Path] = field(default_factory=dict)
    beside: dict[str, embed.Part] = field(default_factory=dict)  # not read until it is written or served
    published: dict[str, None] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)
    figures: dict[str, list[Figure]] = field(default_factory=dict)  # by page, as in `pages`


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: natural(finding.where))


def _own_code(page: Page) -> tuple[list[str], list[str]]:
    """The author's style sheets, and figure scripts."""
    sheets, scripts = [], {}
    for name in page.front.css:
        try:
            sheets.append(style_sheet(page.release.report, f"site/{name}"))
        except UserError as error:
            page.findings += placed(error, page.where_key("css"))
    for declaration in (figure.declaration for figure in page.figures):
        try:
            if declaration.script and declaration.script not in scripts:
                scripts[declaration.script] = custom_script(page.release.report, declaration)
        except UserError as error:
            page.add_figure_faults(error)
    return sheets, list(scripts.values())


def _add_release(release: Release, site: Rendered) -> None:
    """The evidence folder, and each script where its provenance says that it ran."""
    for name in release.all_names:
        site.files[f"evidence/{name}"] = release.path(name) if name in release.files else release.read(name)
    site.published.update(dict.fromkeys(release.files))
    states = (release.vouch(name) or release.provenance(name) for name in release.files)
    for state in sorted(filter(None, states), key=lambda state: state.date, reverse=True):
        for path, digest in state.sources.items():
            is_kept = source_name(digest) in release.manifest.files
            if is_kept and path not in site.files and output.is_plain_path(path) and path.endswith(".py"):
                site.files[path] = release.read(source_name(digest))


def render(release: Release, options: Options) -> Rendered:
    """Raises UserError with every mistake in the report."""
    if options.anonymous:
        release = anonymous.without_commits(release)
    report = compose(release, options.anonymous)
    typed = [list(typed_numbers(page)) for page in report.pages]
    unmarked = [number.finding() for numbers in typed for number in numbers if not number.marked]
    own_code = [_own_code(page) for page in report.pages]
    if mistakes := [*report.findings, *(unmarked if options.strict else ())]:
        raise UserError(*_in_order(mistakes))

    site = Rendered(release, [f"{page.name}.html" for page in report.pages], notes=_in_order(report.notes + unmarked))
    palette, manifest = Palette(), embed.manifest_html(release)
    articles: list[Article] = []
    for page, numbers, (sheets, scripts) in zip(report.pages, typed, own_code, strict=True):
        article = article_of(page, palette)
        articles.append(article)
        review = review_of(page, article.used, numbers, article.blobs)
        extras = {"sheets": sheets, "scripts": scripts, "manifest": manifest, "with_evidence": options.with_evidence}
        html = theme.document(page, report.pages, article, review, extras, options.anonymous)
        site.files[f"{page.name}.html"] = html.encode(errors="replace")
        site.figures[f"{page.name}.html"] = page.figures
        site.beside.update({blob.src: (blob.file, blob.tensor) for blob in article.blobs if blob.src})
        shown = (f"{blob.file}#{blob.tensor}" if blob.tensor else blob.file for blob in article.blobs)
        site.published.update(dict.fromkeys([*shown, *page.images]))
    for name, path in report.attachments.items():
        if name not in site.beside:
            site.files.setdefault(name, path)
    if options.tex:
        site.files.update(tex.files(report.pages, articles, site.notes))
    if options.with_evidence:
        _add_release(release, site)
    if options.anonymous:
        anonymous.check(report.pages, articles, site.files)
    return site


def build(folder: Path, out: Path | None = None, options: Options | None = None) -> Rendered:
    """Writes the site to `out`, by default `folder`/dist. A failed build leaves the last one as it was."""
    options = options or Options()
    site = render(Release.open(folder), options)
    files = chain(embed.beside(site.release, site.beside), site.files.items())
    output.write(folder, out or folder / "dist", files, anonymous.ARCHIVE if options.anonymous else None)
    return site
