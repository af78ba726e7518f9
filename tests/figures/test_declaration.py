"""Figure blocks, and the messages that bad ones get."""

import random
import re

import pytest

from nablaframe.errors import UserError
from nablaframe.publish.figures import Palette, custom_script, declare, runtime_script
from nablaframe.publish.figures.palette import Style

CHART = "id: f\ntitle: T\ndata: r.json\nmark: line\nx: a\ny: b\n"


def faults(text):
    with pytest.raises(UserError) as caught:
        declare(text, "index.md", 10)
    return [str(finding) for finding in caught.value.findings]


def test_every_fault_comes_in_one_run_with_its_line():
    found = faults("id: f\ntitle: T\ndata: r.json\nmark: lines\nfacets: a\naxes:\n  y: {format: percent}\n")
    assert sorted(finding.split(": ")[0] for finding in found) == ["index.md:13", "index.md:14", "index.md:16"]
    assert any("Did you mean `line`?" in finding for finding in found)
    assert any("Did you mean `facet`?" in finding for finding in found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("- a", "key: value"),
        (CHART + "caption: a: b", "index.md:16: the figure block is not valid YAML"),
        (CHART + "x: c", "given twice"),
        (CHART + "bins: 3", "a line takes no `bins`"),
        (CHART + "low: c", "`low` and `high` each need"),
        (CHART + "illustration: true", "must say so"),
        (CHART + "axes: {y: {scale: log, domain: [0, 1]}}", "above zero"),
        (CHART + "controls: [{field: a, type: select, play: true}]", "only a slider"),
        (CHART + "controls: [{name: a, min: 0, max: 1e9}]", "10,000 options"),
        (CHART.replace("line", "dot") + "link: 'javascript:alert(1)'", "a link starts with"),
        (CHART.replace("line", "dot") + "link: #sec-a", "needs quotes"),
        ("id: f\ntitle: T\nscript: f.js", "`description` is missing"),
        ("a: " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_block_is_named(text, message):
    assert message in "\n".join(faults(text))


def test_words_that_yaml_would_convert_stay_names():
    declaration = declare(CHART.replace("y: b", "y: [null, no]") + "labels: {null: Chance, 1e-3: Slow}", "index.md", 1)
    assert [column.y for column in declaration.layers[0].columns] == ["null", "no"]
    assert declaration.labels == {"null": "Chance", "1e-3": "Slow"}


def test_steps_are_decimal():
    text = "id: f\ntitle: T\nscript: f.js\ndescription: D\ncontrols: [{name: t, min: 0, max: 0.3, step: 0.1}]"
    assert declare(text, "index.md", 1).controls[0].options == ("0", "0.1", "0.2", "0.3")


def test_a_damaged_block_never_crashes(make_figure):
    text = (
        "data: r.json#/{k}\nlayers:\n- {mark: line, x: a, y: [b, c], over: k}\n- {mark: dot, x: a, y: b}\n"
        "controls: [{field: a, play: true}]\naxes: {y: {scale: log, domain: [1, 9], format: pct(0)}}\nfacet: d\n"
    )
    evidence = {"r.json": {k: {"a": [1, 2], "b": [3, 4], "c": [5, 6], "d": "x"} for k in "01"}}
    words, rng, outcomes = re.findall(r"\w+|\W", text), random.Random(0), set()
    others = [*words, "bar", "heatmap", "histogram", "rule", "table", "category", "series", "value", "index"]
    for _ in range(120):
        damaged = list(words)
        damaged[rng.choice([i for i, word in enumerate(words) if word.strip()])] = rng.choice(others)
        try:
            figure = make_figure("".join(damaged), evidence)
            outcomes.add(bool(figure.table().rows and [figure.marks(state) for state in figure.states()]))
        except UserError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_a_name_keeps_its_style_and_colour_is_never_the_only_cue():
    palette = Palette()
    first = palette.assign(["a", "b", "twin", "twin.frozen", "trained"], {"a": Style(color="teal")}, [])
    second = palette.assign(["c", "twin", "b"], {}, [])
    assert (second["b"].color, second["twin"]) == (first["b"].color, first["twin"])
    assert (first["a"].color, first["trained"].color, first["twin.frozen"].color) == ("teal", "blue", "orange")
    assert len({style.shape for style in first.values()}) == len({style.dash for style in first.values()}) == 5


def test_a_script_stays_inside_its_folder_and_its_element(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "secret.js").write_text("")
    (tmp_path / "figures/f.js").write_text('const tag = "</SCRIPT><!--";')

    def script(name):
        return custom_script(tmp_path, declare(f"id: f\ntitle: T\ndescription: D\nscript: {name}", "index.md", 1))

    assert "<" not in script("f.js")
    with pytest.raises(UserError, match=r"no script \.\./secret\.js inside figures/"):
        script("../secret.js")


def test_the_runtimes_files_share_one_scope_without_a_clash():
    names = re.findall(r"^(?:async )?(?:function|const|let|class) (\w+)", runtime_script(), re.MULTILINE)
    assert len(names) == len(set(names)) > 100


def test_short_forms_and_the_prose_s_formats(make_figure):
    body = "data: evidence/d.json\nmark: dot\nx: x\ny: y\ncontrols: [k]\naxes: {x: log, y: {format: points}}"
    figure = make_figure(body, {"d.json": [{"x": 1, "y": 0.025, "k": "a"}]})
    assert (figure.axis("x").scale, figure.controls[0].options) == ("log", ("a",))
    assert figure.table().rows == (("a", "1", "2.5"),)
