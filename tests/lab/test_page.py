"""The lab's page, built by itself from its study."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nablaframe.audit.browser import chromium
from nablaframe.audit.report import Audit
from nablaframe.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for part in ("site", "figures"):
        (folder / part).mkdir()
        for path in (ROOT / part).glob("lab*"):
            shutil.copy(path, folder / part)
    (folder / "site/lab.md").rename(folder / "site/index.md")
    shutil.copy(ROOT / "nablaframe/studies/lab.py", folder)
    subprocess.run([sys.executable, "lab.py"], cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    assert main(["seal", str(folder)]) == main(["build", str(folder), "--strict"]) == 0
    return folder


def opened(page, report):
    page.goto((report / "dist/index.html").as_uri())
    page.wait_for_selector("html[data-figures][data-verified=true]", state="attached")
    return page


def predict_the_triangle(page, count, recovery):
    figure = page.locator("#fig-lab-triangle")
    figure.get_by_role("radio", name=count, exact=True).check()
    figure.get_by_role("radio", name=recovery, exact=True).check()
    figure.get_by_role("button", name="Check").click()
    return figure


def test_the_figures_compute_what_python_does(browser, report):
    assert list(Audit(report).findings(browser)) == []


def test_each_answer_waits_for_its_own_prediction(browser, report):
    with browser.new_page() as page:
        figure = opened(page, report).locator("#fig-lab-trace")
        figure.get_by_role("button", name="Check").click()
        assert page.locator("[data-computed], .lab-on, main > details[open]").count() == 0

        figure.get_by_role("radio", name="3", exact=True).check()
        for label, guess in {"y₁": "4", "y₂": "0.5", "y₃": "3", "Score": "5"}.items():
            figure.get_by_label(label, exact=True).fill(guess)
        page.keyboard.press("Enter")
        assert figure.locator("li b").all_inner_texts() == ["✓ 4", "✓ 0.5", "✓ 3", "✗ 5. Answer: 7"]
        assert figure.locator("[data-computed='y score']").inner_text() == "7"
        assert page.evaluate("document.activeElement.className") == "lab-quiz"
        figure.get_by_role("radio", name="1", exact=True).check()
        assert page.locator("[data-computed]").count() == 0

        page.get_by_role("button", name="(1, 1, 1)").click()
        triangle = predict_the_triangle(page, "0", "exact")
        assert triangle.locator("li b").all_inner_texts() == ["✓ 0", "✗ exact. Answer: not exact"]
        page.get_by_role("button", name="(0, 2, 0)").click()
        assert page.locator("[data-computed]").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_page_is_accessible_and_fits(browser, report, width, scheme):
    with browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        opened(page, report).add_script_tag(path=ROOT / "node_modules/axe-core/axe.min.js")
        predict_the_triangle(page, "1", "exact")
        page.locator("#fig-lab-trace").get_by_role("radio", name="Always").check()
        page.evaluate("for (const part of document.querySelectorAll('main > details')) part.open = true")
        assert page.evaluate("axe.run().then((r) => r.violations.map((v) => [v.id, v.nodes[0].html]))") == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".lab-table").evaluate_all(
            "(ts) => ts.every((t) => t.offsetWidth <= t.parentNode.offsetWidth)"
        )


def test_without_scripts_the_answers_are_covered_until_asked_for(browser, report):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto((report / "dist/index.html").as_uri())
        cell = page.locator("#fig-lab-triangle td").last
        assert "blur" in cell.evaluate("(cell) => getComputedStyle(cell).filter")
        cell.click()
        assert cell.evaluate("(cell) => getComputedStyle(cell).filter") == "none"
