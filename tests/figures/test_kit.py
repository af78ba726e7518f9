"""Figures with a script of their own, and what the inspector says of a recorded result."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from nablaframe.evidence import register_bar, seal
from nablaframe.publish.build import build
from tests.figures.gallery import block

TOTAL = """import { total } from "./total.js";
const { worker, html } = Nablaframe.kit;
const add = worker(() => (numbers) => total(numbers), total);
Nablaframe.figure(async (view) => {
  if (view.state.model === "none") return;
  const [{ value }] = await view.load("weights", { model: view.state.model });
  view.canvas.append(html("p", {}, view.computed("sum", await add(value.data))));
});"""
LOTS = [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
SCRIPTS = {
    "sum.js": TOTAL,
    "total.js": "export function total(numbers) { return numbers.reduce((a, b) => a + b); }",
    "broken.js": 'Nablaframe.figure(() => { throw new Error("Out of ink."); });',
    "removals.js": (Path(__file__).parents[2] / "figures/removals.js").read_text(encoding="utf-8"),
}
BLOCKS = {
    "sum": 'script: sum.js\ndescription: D\nloads: {weights: "w.safetensors#{model}"}\n'
    "controls: [{name: model, options: [none, a, b]}]",
    "broken": "script: broken.js\ndescription: D",
    "removals": """script: removals.js
description: D
reads: {neurons: "n.safetensors#{name}", draws: "n.safetensors#draws"}
controls:
  - {name: removal, options: [weak, strongest, count, mass]}
  - {name: neuron, options: [n]}
  - {name: percentile, options: [50]}
  - {name: draw, type: button, options: [1, 2]}""",
}


@pytest.fixture(scope="module")
def report(make_report):
    evidence = {
        "w.safetensors": save({"a": np.float32([1, 2, 3]), "b": np.float32([10, 20])}),
        "n.safetensors": save({"n": np.float32([5, -1, 8, 2, 7, 3, 6, 4]), "draws": np.float32([LOTS, LOTS[::-1]])}),
    }
    return make_report(evidence, "# T\n\n" + "\n".join(block(*pair) for pair in BLOCKS.items()), SCRIPTS)


def test_a_tensor_is_loaded_when_asked_for_and_summed_in_a_worker(report, open_page):
    page = open_page(report / "dist/index.html")
    assert "w.safetensors#b" not in page.evaluate("Nablaframe.evidence.hashes()")
    page.check("#sum input[value=b]")
    assert page.inner_text("#sum [data-drawn='model=b'] .nf-live") == "30"
    hashed = page.evaluate("Nablaframe.evidence.hashes()")
    assert "w.safetensors#b" in hashed
    assert "w.safetensors#a" not in hashed
    assert page.get_attribute("#broken .nf-figure", "data-failed") == "Out of ink."


@pytest.mark.parametrize(("damage", "message"), [("missing", "must lie beside this page"), ("changed", "its hash")])
def test_a_bad_side_file_is_named_in_place_of_the_figure(report, open_page, tmp_path, damage, message):
    dist = shutil.copytree(report / "dist", tmp_path / "dist")
    for side in dist.glob("data/*.js"):
        side.write_text(side.read_text().replace('","AA', '","AB'))
        if damage == "missing":
            side.unlink()
    page = open_page(dist / "index.html", "#sum?model=a")
    assert "w.safetensors#a" in page.inner_text("#sum .nf-failure")
    assert message in page.inner_text("#nf-status")
    assert page.get_attribute("html", "data-verified") == "false"


def test_the_four_removals_of_a_neuron_worked_by_hand(report, open_page):
    page = open_page(report / "dist/index.html")

    def zeroed(removal):
        page.check(f"#removals input[value={removal}]")
        count, mass = (float(page.get_attribute(f"[data-computed={n}]", "data-value")) for n in ("count", "mass"))
        return round(count * 8, 9), round(mass * 36, 9)

    # Of the sizes 1 to 8, the weak are 1 to 4, with 10 of the 36. The 8 alone is nearer to that than 8 and 7 are.
    assert [zeroed(name) for name in ("weak", "strongest", "count", "mass")] == [(4, 10), (1, 8), (4, 16), (2, 6)]
    page.click("#removals [data-control=draw] button")
    assert zeroed("mass") == (2, 10)


def test_the_inspector_shows_what_made_a_number(make_report, open_page):
    report = make_report({"bars/high.json": {"least": 0.9}}, "# T\n")
    register_bar(report, "high")
    script = """from nablaframe import add_outcome, record
record("result", {"score": 0.95}, bars=["high"])
add_outcome("high", True, "It clears the bar.")
"""
    (report / "measure.py").write_text(script)
    subprocess.run([sys.executable, "measure.py"], cwd=report, check=True)
    (report / "site/index.md").write_text("# T\n\nIt scores {{ ev.result.score }}.")
    seal(report)
    build(report)
    page = open_page(report / "dist/index.html")
    page.click("data[data-ev]")
    text = page.wait_for_selector(".nf-inspector[open]").text_content()
    assert all(
        part in text for part in (script, "judged", '{"least": 0.9}', "Met, by a script. It clears", "Python 3.")
    )
