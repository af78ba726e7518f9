"""Reads a report's pages against its release: expand, parse, number, resolve."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.publish import crossrefs, frontmatter
from nablaframe.publish.bibliography import read_entries
from nablaframe.publish.links import Linker
from nablaframe.publish.markdown import parse
from nablaframe.publish.page import Page
from nablaframe.publish.slots import Slots
from nablaframe.publish.syntax.headings import label_anchors
from nablaframe.publish.syntax.mathml import label_equations, typeset
from nablaframe.publish.template.lookup import Folder, natural
from nablaframe.publish.template.sandbox import Sandbox


@dataclass(frozen=True)
class Report:
    """`findings` stop a build and `notes` do not. `attachments` are the files of site/ that pages link to."""

    release: Release
    pages: list[Page] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    attachments: dict[str, Path] = field(default_factory=dict)


def _page_names(site: Path) -> list[str]:
    if not (site / "index.md").is_file():
        raise UserError.at(
            "site/index.md", "There is no such file.", "Write it, or start a report with `nablaframe new DIR`."
        )
    names = {
        unicodedata.normalize("NFC", path.stem) for path in site.glob("*.md") if not path.name.startswith(("_", "."))
    }
    return ["index", *sorted(names - {"index", "README"}, key=natural)]


def _read_pages(report: Report, anonymous: bool) -> None:
    """A file that another includes is a part of that page, and no page of its own."""
    release = report.release
    ev = Folder(release, "", release.files)
    included: set[str] = set()
    expansions = {}
    for name in _page_names(release.report / "site"):
        if f"{name}.md" not in included:
            sandbox = Sandbox(release, Slots(), ev, anonymous)
            expansions[name] = sandbox, sandbox.expand(f"{name}.md")
            included |= sandbox.loaded - {f"{name}.md", "index.md"}
    for name, (sandbox, source) in expansions.items():
        if f"{name}.md" in included:
            continue
        report.findings.extend(sandbox.findings)
        if source is not None:
            front, text = frontmatter.split(source, sandbox.slots, report.findings, report.notes)
            front = front.under(report.pages[0].front) if report.pages else front
            report.pages.append(Page(name, release, sandbox.slots, source, front, report.findings))
            parse(report.pages[-1], text)


def _order_pages(report: Report) -> None:
    index, names = report.pages[0], [page.name for page in report.pages]
    wanted = ["index", *(name.removesuffix(".md") for name in index.front.pages)]
    for name in wanted:
        if name not in names and not report.findings:
            report.findings.append(Finding(index.where_key("pages"), f"There is no page site/{name}.md."))
    report.pages.sort(key=lambda page: wanted.index(page.name) if page.name in wanted else len(wanted))


def compose(release: Release, anonymous: bool = False) -> Report:
    """Every mistake in the pages is collected in the report's `findings`."""
    report = Report(release)
    _read_pages(report, anonymous)
    if not report.pages:
        return report
    _order_pages(report)
    for page in report.pages:
        label_equations(page)
        label_anchors(page)
    crossrefs.number(report.pages)
    found = tuple(sorted(path.name for path in (release.report / "site").glob("[!.]*.[bB][iI][bB]")))
    libraries: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
    for page in report.pages:
        files = tuple(f"site/{name}" for name in page.front.bibliography or found)
        if files and files not in libraries:
            libraries[files] = read_entries(release.report, files, page.where_key("bibliography"), report.findings)
        crossrefs.resolve_mentions(page, report.pages, libraries.get(files, {}))
        typeset(page)
        Linker(page, report.pages, report.attachments).run()
    return report
