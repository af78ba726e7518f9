"""Figures that are drawn wrong are each caught and named. One page holds them all, so that one audit serves."""
# ruff: noqa: E501 (a line of JavaScript for each fault)

import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import save

from nablaframe.audit.report import Audit
from nablaframe.evidence import seal
from nablaframe.publish.build import build
from tests.audit.specimen import INDEX, MORE, write
from tests.figures.gallery import block

BODIES = {
    **dict(re.findall(r"(?s)```figure\nid: (\w+)\ntitle: [^\n]*\n(.*?)```", INDEX + MORE)),
    "walk": "data: walk.csv\nmark: line\nx: t\ny: height",
    "cloud": "data: walk.csv\nmark: dot\nx: t\ny: height",
    "image": "data: big.safetensors#w\nmark: heatmap\nx: column\ny: row",
}
BLANKET = "root.style.position = 'relative'; root.insertAdjacentHTML('beforeend', '<p style=\"position:absolute;inset:0;background:white;pointer-events:none\">')"
# Seed 2's line gets the shape of the line that was on the screen before it, and keeps its own pointers.
WRONG_SEED = "const line = $('[data-mark=line]'); if (root.dataset.drawn.includes('seed=2')) line.setAttribute('d', root.kept); else root.kept = line.getAttribute('d')"
ONE_PIXEL = """const canvas = Object.assign(document.createElement('canvas'), {width: 65, height: 65}), image = new Image();
  root.ariaBusy = 'true'; image.src = $('image').getAttribute('href');
  image.onload = () => { const pen = canvas.getContext('2d'); pen.drawImage(image, 0, 0); pen.fillRect(7, 9, 1, 1);
    $('image').setAttribute('href', canvas.toDataURL()); root.ariaBusy = null }"""
# What is done to which figure once it is drawn, and what the audit must say.
SPOILT = {
    "wrong seed": ("curves", WRONG_SEED, "?seed=2&step=0: The line for curves.csv# has a point that is drawn at y = 4.4"),
    "cut short": ("walk", "const m = $('[data-mark]'); m.setAttribute('d', m.getAttribute('d').split('L').slice(0, -40).join('L'))", "leaves out the point at x = 29"),
    "stray point": ("cloud", "const m = $('[data-mark]'); m.setAttribute('d', m.getAttribute('d') + 'M1 1h0')", "where the evidence has none"),
    "pixel": ("image", ONE_PIXEL, "does not have, at x = 7, y = 9, the colour"),
    "dropped": ("dots", "$('[data-mark]').remove()", "The dot for curves.csv#/3/loss curves.csv#/3/seed is missing"),
    "pointer": ("dots", "$('[data-mark]').dataset.ev = 'curves.csv#/7/loss'", "shows curves.csv#/7/loss instead"),
    "row": ("dots", "$('[data-mark]').style.translate = '0 28px'", "is drawn at y = “1”"),
    "covered": ("dots", BLANKET, "is covered"),
    "clipped": ("dots", "$('[data-mark]').style.clipPath = 'inset(60%)'", "is clipped"),
    "white": ("dots", "$('[data-mark]').style.color = 'var(--nf-bg)'", "is invisible"),
    "invented": ("dots", "$('[data-mark]').after(Object.assign($('[data-mark]').cloneNode(), {id: 'x'})); $('#x').removeAttribute('data-mark')", "A symbol is drawn with no evidence"),
    "legend": ("dots", "$('.nf-key').after('not ')", "reads “not trained”"),
    "axis label": ("curves", "$('[data-axis=y] .nf-axis-label tspan').textContent = 'Bits'", "should read “Loss (nats)”"),
    "all ticks": ("dots", "for (const t of root.querySelectorAll('[data-axis=x] .nf-tick tspan')) t.textContent *= 2", "is drawn at x = 0.6"),
    "slider": ("curves", "$('output').value = '50'", "reads “50”, and should read “0”"),
    "disabled": ("curves", "$('[type=range]').disabled = true", "“step” is missing, hidden or disabled"),
    "foot": ("bars", "$('[data-mark=bar]').height.baseVal.value -= 8", "should start at 0"),
    "tooltip": ("bars", "$('.nf-panel').addEventListener('pointermove', () => { for (const dd of document.querySelectorAll('.nf-tooltip dd')) dd.textContent = 7 })", "has the tooltip “7"),
    "column": ("listed", "$('td').before($('td:last-child'))", "is in the wrong row or column"),
    "colour bar": ("pattern", "const all = [...root.querySelectorAll('.nf-swatch')], fills = all.map((s) => s.getAttribute('fill')); for (const s of all) s.setAttribute('fill', fills.pop())", "does not have the colour"),
    "phone": ("dots", "if (innerWidth < 400) $('[data-mark]').remove()", "(at 360 px, dark): The dot"),
    "measuring": ("dots", "const m = $('[data-mark]'), box = m.getBoundingClientRect(); m.style.translate = '9px'; m.getBoundingClientRect = () => box", "9 px from"),
}  # fmt: skip
# What is changed in which figure's script before the build.
MISWRITTEN = {
    "case": ("scaled", "accuracy * Number", "accuracy ** Number", "?factor=3: The figure computes “product” as 0.76"),
    "misplaced": ("scaled", "panel.dot(accuracy,", "panel.dot(accuracy + 0.01,", "does not show its value, 0.913"),
    "bare": ("scaled", '{ ev: "results.json#/accuracy" }', "{}", "is drawn with no evidence behind it"),
    "typo": ("scaled", "#/accuracy", "#/acuracy", "names evidence that the release does not hold"),
    "throws": ("scaled", "const y =", "throw Error('oops'); const y =", "It is not drawn: oops"),
    "element": ("lazy", "data[1]", "data[2]", "tensors.safetensors#/weights/0/1 does not show its value"),
}


def id_of(case):
    return case.replace(" ", "-")


def after_drawing(figure, code):
    """A script that runs `code` on the figure's `root` whenever it has been drawn."""
    return f"""<script>{{
      const root = document.querySelector('[data-figure="{figure}"]'), $ = (selector) => root.querySelector(selector);
      new MutationObserver(() => {{ {code} }}).observe(root, {{attributeFilter: ["data-drawn"]}});
    }}</script>"""


@pytest.fixture(scope="module")
def audited(original, tmp_path_factory, browser):
    """The findings for each figure, and the coverage."""
    report = shutil.copytree(original, tmp_path_factory.mktemp("faults") / "report")
    rng = np.random.default_rng(0)
    walk = (f"{i},{height:.4f}" for i, height in enumerate(rng.normal(size=3000).cumsum()))
    files = {
        "evidence/walk.csv": "\n".join(["t,height", *walk]),
        "evidence/big.safetensors": save({"w": rng.uniform(size=(65, 65)).astype(np.float32)}),
    }
    blocks = [block(name, BODIES[name]) for name in ("walk", "cloud", "image")]
    blocks += [block(id_of(case), BODIES[figure]) for case, (figure, _, _) in SPOILT.items()]
    for case, (figure, old, new, _) in MISWRITTEN.items():
        files[f"figures/{case}.js"] = (report / f"figures/{figure}.js").read_text().replace(old, new)
        blocks.append(block(case, BODIES[figure].replace(f"{figure}.js", f"{case}.js")))
    made_up = block("made-up", BODIES["scaled"].replace("scaled.js", "bare.js") + "illustration: true")
    files["site/index.md"] = "\n".join(["# Faults\n", *blocks, made_up.replace("The made-up", "Illustration")])
    (report / "site/more.md").unlink()
    seal(write(report, files))
    build(report)
    spoilers = "".join(after_drawing(id_of(case), code) for case, (_, code, _) in SPOILT.items())
    html = (report / "dist/index.html").read_text(encoding="utf-8")
    audit = Audit(write(report, {"dist/index.html": html.replace("</body>", f"{spoilers}</body>")}))
    said = {}
    for finding in audit.findings(browser):
        if figure := re.search(r"index.html#([\w-]+)", finding.where):
            said[figure[1]] = said.get(figure[1], "") + f"{finding}\n"
    return said, audit.coverage


@pytest.mark.parametrize("case", SPOILT | MISWRITTEN)
def test_a_fault_is_named(audited, case):
    assert (SPOILT | MISWRITTEN)[case][-1] in audited[0][id_of(case)]


def test_the_honest_figures_among_them_pass(audited):
    assert audited[0].keys() == set(map(id_of, SPOILT | MISWRITTEN))


def test_an_illustration_is_listed_as_not_checked(audited):
    assert any("#made-up: an illustration" in what for what in audited[1].unchecked)
