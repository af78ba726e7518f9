"""`nablaframe audit`: holds the pages in dist/ against the report's evidence and sources, in a browser."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser

from nablaframe.audit import sources
from nablaframe.audit.coverage import Coverage
from nablaframe.audit.document import Document, read_document
from nablaframe.audit.embedded import Embedded, hashed_name, sealed_hash
from nablaframe.audit.figures import FigureAudit, planned_states
from nablaframe.audit.pages import missing_beside, pages_in
from nablaframe.audit.prose import check_prose, named_refs, quoted
from nablaframe.audit.scripted import Sources
from nablaframe.audit.visit import Ending, Screen, visit
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.evidence.layout import inside, printable
from nablaframe.publish import anonymous, embed
from nablaframe.publish.build import Options, Rendered, render
from nablaframe.publish.figures import Figure
from nablaframe.publish.figures.block import suggest

_DESK, _PHONE = Screen(1280, "light"), Screen(360, "dark")


def _rebuild(release: Release, site: Path) -> Rendered:
    """What the sources build, with the options that dist/ shows it was built with."""
    options = Options(
        tex=(site / "values.tex").exists(),
        with_evidence=(site / "evidence").exists(),
        anonymous=(site / anonymous.ARCHIVE).exists(),
    )
    built = render(release, options)
    for _ in embed.contents(built.release, built.beside.values()):
        pass  # Reading a tensor holds it against the manifest, whose hash is all that its copy in dist/ is held to.
    return built


def _chosen(built: Rendered, figure: str | None) -> dict[str, list[Figure]]:
    """The pages to audit, each with the figures to audit on it."""
    if figure is None:
        return {name: built.figures[name] for name in built.pages}
    chosen = {name: [f for f in figures if f.declaration.id == figure] for name, figures in built.figures.items()}
    if not any(chosen.values()):
        known = (f.declaration.id for figures in built.figures.values() for f in figures)
        raise UserError.at("--figure", f"The report has no figure `{figure}`.", suggest(figure, known))
    return {name: figures for name, figures in chosen.items() if figures}


class Audit:
    """Raises UserError if the release does not verify or its sources do not build: there is then nothing to go by.

    With `figure`, only that figure's controls are worked, and only its page is read.
    """

    def __init__(
        self, folder: Path, figure: str | None = None, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        release, self._site = Release.open(folder), folder / "dist"
        if not inside(release.report, "dist/index.html").is_file():
            raise UserError.at(self._site, "holds no index.html.", "Run `nablaframe build` first.")
        self._built = _rebuild(release, self._site)
        self.release = self._built.release
        self._pages = _chosen(self._built, figure)
        self._sources, self._progress = Sources(self.release), progress
        self.coverage = Coverage()
        if figure is not None:
            self.coverage.unchecked.append(f"every figure but {figure}, and the pages that do not show it")

    def findings(self, browser: Browser) -> Iterator[Finding]:
        """Each as soon as it is found. After the last, `coverage` is complete."""
        seen: set[Finding] = set()
        for finding in self._findings(browser):
            if finding not in seen:
                seen.add(finding)
                yield finding

    def _findings(self, browser: Browser) -> Iterator[Finding]:
        site, built = self._site, self._built
        for path in pages_in(site):
            if path.name not in built.files:
                yield Finding(printable(str(path)), "is a page that the sources do not build.", "Remove it.")
        yield from sources.check_attachments(site, built.files, built.pages)
        for name, figures in self._pages.items():
            where, html = printable(str(site / name)), built.files[name]
            assert isinstance(html, bytes)
            try:
                if not inside(site.resolve(), name).is_file():
                    raise UserError.at(where, "is missing.", sources.REBUILD)
                page = read_document(site / name, where)
                yield from self._read(page, html.decode())
                yield from self._look(browser, page, figures)
            except UserError as error:
                yield from error.findings

    def _data(self, file: str) -> Any:
        if file not in self.release.files:
            raise LookupError(f"the release has no {file}")
        return self.release.data(file)

    def _read(self, page: Document, built: str) -> Iterator[Finding]:
        """What needs no browser."""
        coverage = self.coverage
        coverage.pages += 1
        coverage.numbers += len(page.numbers)
        coverage.claims += len(page.claims)
        if page.images:
            coverage.unchecked.append(f"{page.where}: what its images show ({len(page.images):,}); they are hashed")
        if typed := page.source.count('class="nf-literal"'):
            coverage.unchecked.append(f"{page.where}: numbers that the author typed, and marked as such ({typed:,})")
        yield from check_prose(page, self._data)
        if page.release == self.release.id:
            yield from sources.check_page(page.source, built, page.where)
        else:
            problem = f"shows release {printable(page.release[:12])}, and evidence/ is release {self.release.id[:12]}."
            yield Finding(page.where, problem, sources.REBUILD)
        embedded = Embedded(page)
        yield from [*embedded.findings, *missing_beside(embedded)]
        coverage.files += sum(tensor is None for _, tensor in embedded.sizes)
        coverage.tensors += sum(tensor is not None for _, tensor in embedded.sizes)

    def _look(self, browser: Browser, page: Document, figures: Sequence[Figure]) -> Iterator[Finding]:
        """Every planned state on a wide, light screen, and each figure's first again on a narrow, dark one."""
        audits = {figure: FigureAudit(figure, page.where, self._sources, self.coverage) for figure in figures}
        plan = {figure: planned_states(figure) for figure in figures}
        for screen in (_DESK, _PHONE):
            named = "" if screen is _DESK else f" (at {screen.width} px, {screen.scheme})"
            with visit(browser, page, screen) as here:
                for stop in here.stops(plan, sources.without_code(page.source)):
                    if screen is _DESK and stop.state == plan[stop.figure][0]:
                        self._progress(f"{page.where}#{stop.figure.declaration.id}")
                    yield from audits[stop.figure].take(stop, named)
                yield from here.findings
                if here.ending is None:
                    break
                yield from self._ending(page, here.ending, figures)
                self.coverage.browser_hashes += len(here.ending.hashes) * (screen is _DESK)
            plan = {figure: states[:1] for figure, states in plan.items()}
        for figure_audit in audits.values():
            yield from figure_audit.finish()

    def _ending(self, page: Document, ending: Ending, figures: Sequence[Figure]) -> Iterator[Finding]:
        for _, _, old, new in sources.differences(ending.built, ending.shown):
            yield Finding(page.where, f"In the browser the text has {new}, where its HTML has {old}.")
        for veiled in ending.veiled:
            yield Finding(page.where, f"{quoted(veiled['text'])} {veiled['veil']} ({named_refs(veiled['ev'])}).")
        if ending.verified != "true":
            yield Finding(page.where, "The page tells its reader that its evidence is not verified.")
        reads = {(read.file, read.tensor): read.lazy for figure in figures for read in figure.reads}
        for carrier in (element.attributes for element in page.carriers):
            reads.setdefault((carrier["data-nf-file"], carrier.get("data-nf-tensor")), "data-src" in carrier)
        for (file, tensor), may_wait in reads.items():
            name = hashed_name(file, tensor)
            if name not in ending.hashes and not may_wait:
                yield Finding(page.where, f"The browser did not hash {printable(name)}.")
            elif name in ending.hashes and ending.hashes[name] != sealed_hash(self.release.manifest, file, tensor):
                yield Finding(
                    page.where, f"The hash that the browser computed for {printable(name)} is not the release's."
                )
