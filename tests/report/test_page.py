"""Our own report, as its readers meet it."""

import io
import re
import unicodedata
from pathlib import Path

import pytest
from pypdf import PdfReader

from nablaframe.audit.pages import pages_in, verify_published
from nablaframe.audit.report import Audit

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
# What sticks out of the window, unless it is in a box that scrolls.
OVERFLOWING = """() => [...document.querySelectorAll("body *")].filter((element) => {
  const box = element.getBoundingClientRect();
  if (box.left >= -1 && box.right <= innerWidth + 1) return false;
  if (!box.width || !element.checkVisibility({opacityProperty: true})) return false;
  for (let outer = element.parentElement; outer; outer = outer.parentElement)
    if (/auto|scroll/.test(getComputedStyle(outer).overflowX)) return false;
  return true;
}).map((element) => `${element.closest("[id]")?.id}: ${element.outerHTML.slice(0, 120)}`)"""
UNFOLD = "document.querySelectorAll('details').forEach((details) => { details.open = true })"


@pytest.fixture
def each_page(report, browser):
    """Opens each page in turn, with its figures drawn and nothing folded away."""

    def pages(**options):
        with browser.new_context(offline=True, **options) as context:
            page = context.new_page()
            for path in pages_in(report / "dist"):
                page.goto(path.as_uri())
                if options.get("java_script_enabled", True):
                    page.wait_for_selector("html[data-figures=drawn]", state="attached")
                page.evaluate(UNFOLD)
                yield page

    return pages


def letters(text):
    """Print breaks lines, joins letters and sets capitals as it likes."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).lower()


def test_it_verifies_and_passes_the_audit(report, browser):
    assert verify_published(report / "dist").findings == ()
    audit = Audit(report)
    assert list(map(str, audit.findings(browser))) == []
    assert audit.coverage.numbers and audit.coverage.claims and audit.coverage.marks


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_violation(each_page, scheme):
    assert AXE.is_file(), "Run `npm ci`."
    violations = []
    for page in each_page(color_scheme=scheme):
        page.add_script_tag(path=AXE)
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
        violations += [(Path(page.url).name, rule["id"], [n["target"] for n in rule["nodes"][:5]]) for rule in found]
    assert violations == []


@pytest.mark.parametrize("scripts", [True, False])
def test_nothing_overflows_at_360_px(each_page, scripts):
    for page in each_page(viewport={"width": 360, "height": 740}, java_script_enabled=scripts):
        assert page.evaluate(OVERFLOWING)[:10] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_prints_to_a_pdf_with_every_heading_and_figure(each_page):
    for page in each_page():
        wanted = page.locator("h1, main h2, figure .nf-label, .nf-axis-label").all_text_contents()
        sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
        printed = letters("".join(sheets))
        assert [text for text in wanted if letters(text) not in printed] == []
        assert [number for number, text in enumerate(sheets, 1) if len(letters(text)) < 10] == [], "blank sheets"


def test_it_reads_whole_without_scripts(each_page):
    prose = """() => [...document.querySelectorAll("main :is(p, li, h2, h3, td, figcaption, data, math)")]
      .filter((element) => !element.closest(".nf-figure") && element.checkVisibility())
      .map((element) => element.textContent)"""
    stand_ins = """() => [...document.querySelectorAll(".nf-figure")]
      .filter((figure) => figure.innerText.trim().length < 20).map((figure) => figure.dataset.figure)"""
    with_scripts = [page.evaluate(prose) for page in each_page()]
    for page, wanted in zip(each_page(java_script_enabled=False), with_scripts, strict=True):
        assert page.evaluate(prose) == wanted
        assert page.evaluate(stand_ins) == [], "figures with neither a table nor a description"
        assert "Scripts are off" in page.locator("#nf-status").inner_text()


def test_no_table_has_come_apart(each_page):
    for page in each_page(java_script_enabled=False):
        assert [text for text in page.locator("main p").all_text_contents() if text.startswith("|")] == []
        assert page.locator("table:not(:has(td))").count() == 0


def test_the_main_page_is_under_2_mb(report):
    assert (report / "dist/index.html").stat().st_size < 2_000_000
