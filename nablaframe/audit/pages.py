"""`verify` for a page that someone sent, or a published site. Nothing in them is run, and nothing is written."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nablaframe.audit.document import Document, is_built_page, read_document
from nablaframe.audit.embedded import Embedded
from nablaframe.audit.prose import check_prose
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Verification, check_id, verify
from nablaframe.evidence.layout import inside, printable


def is_published(path: Path) -> bool:
    """Whether `path` is a page or a built site, and no report folder."""
    if path.is_dir():
        return (path / "index.html").is_file() and not (path / "site").is_dir()
    return path.suffix.lower() in (".html", ".htm")


def pages_in(site: Path) -> list[Path]:
    """index.html, and the other pages that Nablaframe built."""
    names = sorted({path.name for path in site.glob("*.html")} - {"index.html"})
    others = [name for name in names if is_built_page(inside(site.resolve(), name))]
    inside(site.resolve(), "index.html")
    return [site / name for name in ("index.html", *others)]


def missing_beside(embedded: Embedded) -> list[Finding]:
    return [Finding(where, f"is missing, and {embedded.page.where} needs it.") for where in embedded.absent]


def _missing_pages(pages: list[Document], paths: list[Path]) -> Iterator[Finding]:
    """A page that was deleted, or replaced by other HTML, would otherwise just go unchecked."""
    found = {unicodedata.normalize("NFC", path.name) for path in paths}
    for name in dict.fromkeys(name for page in pages for name in page.pages if name not in found):
        problem = "is one of the site's pages, and is missing or is not a page that Nablaframe built."
        yield Finding(printable(f"{paths[0].parent}/{name[:200]}"), problem, "Ask for the whole site.")


def _verify_pages(paths: list[Path], expect: str | None, alone: bool) -> Verification:
    findings: list[Finding] = []
    checked: list[Embedded] = []
    for path in paths:
        try:
            embedded = Embedded(read_document(path, printable(str(path))))
        except UserError as error:
            findings += error.findings
            continue
        checked.append(embedded)
        page = embedded.page
        findings += check_id(page.release, expect, page.where)
        if page.release != checked[0].page.release:
            findings.append(Finding(page.where, f"is built from another release than {checked[0].page.where}."))
        findings += [
            *embedded.findings,
            *([] if alone else missing_beside(embedded)),
            *check_prose(page, embedded.data),
        ]
    if not checked:
        return Verification(None, findings=tuple(findings))

    pages = [embedded.page for embedded in checked]
    if not alone:
        findings += _missing_pages(pages, paths)
    numbers, claims = sum(len(page.numbers) for page in pages), sum(len(page.claims) for page in pages)
    passed = (
        f"Every number ({numbers:,}) and claim ({claims:,}) agrees with the embedded evidence.",
        "The wording is not checked, even a claim's, and neither is a number that names no evidence.",
    )
    notes = [] if findings else [*passed]
    if figures := sum(page.figures for page in pages):
        notes.append(
            f"Figures ({figures:,}) are not checked here: that takes the report folder and `nablaframe audit`."
        )
    if alone and (absent := len(checked[0].absent)):
        notes.append(f"Files that should lie in data/ beside the page ({absent:,}) are absent, and were not checked.")
    sizes = {name: size for embedded in checked for name, size in embedded.sizes.items()}
    return Verification(
        pages[0].release, len(sizes), sum(sizes.values()), tuple(dict.fromkeys(findings)), (), (*notes,)
    )


def verify_published(path: Path, expect: str | None = None) -> Verification:
    """For a site that was built `--with-evidence`, the result has the release too."""
    if not path.is_dir():
        return _verify_pages([path], expect, alone=True)
    try:
        pages = _verify_pages(pages_in(path), expect, alone=False)
    except UserError as error:
        return Verification(None, findings=error.findings)
    if not (path / "evidence").exists():
        return pages
    release = verify(path, expect)
    findings = [*pages.findings, *release.findings]
    if pages.id and release.id and pages.id != release.id:
        findings.append(Finding(str(path / "evidence"), f"is release {release.id}, and the pages show {pages.id}."))
    notes = (*pages.notes, *release.notes)
    return replace(release, findings=tuple(findings), notes=notes, release=None if findings else release.release)
