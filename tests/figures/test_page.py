"""Charts and the checks around them, in a real browser."""

import base64
import csv
import hashlib
import io
import re
from xml.etree import ElementTree

import pytest

from nablaframe.evidence import Release
from nablaframe.publish.figures import Figure, declare
from tests.figures import gallery

SET_STATE = """async ([id, state]) => {
  const query = String(new URLSearchParams(state)), root = document.querySelector(`[data-figure=${id}]`);
  location.hash = `#${id}?${query}`;
  while (root.dataset.drawn !== query) await new Promise((resolve) => setTimeout(resolve));
  return [...root.querySelectorAll("[data-mark]")].map(({ dataset: d, textContent }, i, all) =>
    [all[i].closest("[data-panel]")?.dataset.panel ?? "", d.key, d.mark, d.ev, textContent]);
}"""
CROWDED_LABELS = """() => [...document.querySelectorAll(".nf-canvas svg:not(.nf-key)")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const boxes = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  return boxes.filter(([, a], i) =>
    a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1 ||
    boxes.slice(0, i).some(([, b]) => meet(a, b))).map(([text]) => `${svg.closest("figure").id}: ${text}`);
})"""


@pytest.fixture(scope="module")
def report(make_report):
    return make_report(gallery.evidence(), gallery.MARKDOWN)


@pytest.fixture
def page(report, open_page):
    return open_page(report / "dist/index.html")


@pytest.fixture
def open_edited(report, open_page, tmp_path):
    def open_(edit):
        original = (report / "dist/index.html").read_text(encoding="utf-8")
        assert edit(original) != original
        (tmp_path / "index.html").write_text(edit(original), encoding="utf-8")
        return open_page(tmp_path / "index.html")

    return open_


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_bytes()


def test_every_state_shows_exactly_its_declared_marks(report, page):
    release = Release.open(report)
    for name, body in gallery.CHARTS.items():
        figure = Figure(declare(f"id: {name}\ntitle: T\n{body}", "index.md", 1), release)
        for state in figure.states():
            expected = [[mark.panel, mark.key, mark.kind, mark.ev, mark.text or ""] for mark in figure.marks(state)]
            assert sorted(page.evaluate(SET_STATE, [name, state])) == sorted(expected) != []


def test_no_label_overlaps_or_is_cut_off_as_the_width_changes(page):
    for width in (1280, 600, 360):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"document.querySelector('#strips .nf-facets').scrollWidth < {width}")
        page.wait_for_function(f"document.querySelector('#names .nf-panel').clientWidth < {width}")
        assert page.evaluate(CROWDED_LABELS) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_state_goes_through_the_address(report, page, open_page):
    page.check("#edges input[value='1']")
    page.select_option("#scrubber select", "1")
    page.click("#sortable th:nth-child(2) button")
    page.wait_for_url("**#sortable?sort=score;scrubber?seed=1;edges?seed=1")
    again = open_page(report / "dist/index.html", f"#{page.url.partition('#')[2]};steering?seeds.block=9")
    assert again.get_attribute("#scrubber .nf-figure", "data-drawn") == "seed=1&step=5000"
    assert again.get_attribute("#steering .nf-figure", "data-drawn") == "seeds.block=0"
    scores = again.locator("#sortable td:nth-child(2)").all_inner_texts()
    assert scores == sorted(scores)
    again.click("text=Try it")
    again.wait_for_selector("#edges [data-drawn='seed=2'] input[value='2']:checked")


def test_play_runs_to_the_end_and_stops(page):
    page.fill("#scrubber input[type=range]", "19")
    page.click("#scrubber .nf-play")
    page.wait_for_selector("#scrubber [data-drawn='seed=0&step=10000']")
    assert page.inner_text("#scrubber .nf-play") == "Play"


def test_the_keys_and_the_pointer_lead_from_a_mark_to_its_file(report, page):
    page.focus("#edges .nf-panel")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert "56.3%" in page.inner_text(".nf-tooltip")
    page.keyboard.press("Enter")
    text = page.wait_for_selector(".nf-inspector[open]").inner_text()
    stored = (report / "evidence/edges.json").read_bytes()
    assert all(part in text for part in ("0.5625", "/0/hop/trained/rate", hashlib.sha256(stored).hexdigest()))
    assert downloaded(page, ".nf-inspector dd button") == stored
    page.keyboard.press("Escape")
    assert page.is_hidden(".nf-inspector")
    page.hover("#attention [data-ev='tensors.safetensors#/pattern/0/3/1']", force=True)
    assert re.search(r"key\s+1\s+query\s+3", page.inner_text(".nf-tooltip"))
    page.click("#verdicts [data-mark=dot]")
    page.wait_for_url("**#sec-end")


def test_a_number_shows_its_formula_and_a_claim_its_condition(page):
    page.click("data[data-formula]")
    page.wait_for_selector(".nf-inspector[open] >> text=a - b")
    page.keyboard.press("Tab")
    page.wait_for_selector(".nf-inspector[open] >> text=0.5625 > 0.06")
    page.keyboard.press("Tab")
    page.wait_for_selector(".nf-inspector[open] code >> text=9007199254740993")


def test_text_stays_text_on_the_page_and_in_downloads(page):
    assert page.locator("#sortable td:first-child").all_inner_texts() == gallery.NAMES
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "#sortable [aria-label$=CSV]").decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == [name.replace("=1+1", "'=1+1") for name in gallery.NAMES]
    assert rows[2]["count"] == "9007199254740993"
    picture = ElementTree.fromstring(downloaded(page, "#names [aria-label$=SVG]"))
    assert set(gallery.NAMES) <= set(picture.itertext())
    assert all("fill: rgb(" in dot.get("style") for dot in picture.iterfind(".//*[@data-mark='dot']"))


def test_nan_is_a_gap(page):
    assert page.get_attribute("#scrubber [data-mark=line][data-series='swap.1']", "d").count("M") == 2


def test_a_changed_byte_is_named_and_its_figures_draw_nothing(open_edited):
    def flip(match):
        return match[1] + base64.b64encode(base64.b64decode(match[2]).replace(b"0.5625", b"0.5626")).decode()

    page = open_edited(lambda html: re.sub(r'(data-nf-file="edges.json"[^>]*>)([^<]*)', flip, html))
    assert page.get_attribute("html", "data-verified") == "false"
    assert "edges.json does not match its hash" in page.inner_text("#nf-status")
    assert "edges.json" in page.get_attribute("#edges .nf-figure", "data-failed")
    assert page.locator("#edges [data-mark]").count() == 0 < page.locator("#bands [data-mark]").count()


def test_a_changed_number_is_marked(page, open_edited):
    assert (page.get_attribute("html", "data-verified"), page.locator("[data-differs]").count()) == ("true", 0)
    edited = open_edited(lambda html: html.replace(">56.3%</data>", ">65.3%</data>"))
    assert edited.get_attribute("[data-differs]", "data-differs") == "The evidence gives 56.3%."
    assert "1 number or claim does not agree" in edited.inner_text("#nf-status")


def test_without_hashing_the_page_says_so_and_draws(report, open_page):
    page = open_page(report / "dist/index.html", before="delete Crypto.prototype.subtle")
    assert page.get_attribute("html", "data-verified") == "unavailable"
    assert "no hashing" in page.inner_text("#nf-status")
    assert page.locator("[data-drawn]").count() == len(gallery.CHARTS)


def test_without_scripts_each_figure_is_a_table(report, open_page):
    page = open_page(report / "dist/index.html", java_script_enabled=False)
    assert page.locator(".nf-figure table").count() == len(gallery.CHARTS)
    assert "56.3% (54.3% to 59.3%)" in page.inner_text("#edges table")
