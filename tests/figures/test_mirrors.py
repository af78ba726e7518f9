"""The runtime formats, evaluates and parses as Python does."""

import itertools
import json
import math
import random
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from nablaframe.evidence import parse_data, table_layout
from nablaframe.publish.figures import runtime_script
from nablaframe.publish.figures.keys import key_of
from nablaframe.publish.formats import format_value

CASES = Path(__file__).parents[1] / "publish"
TABLES = [
    '\ufeffname,loss,ok\r\n"a, ""b""\nc", 1.5 ,True\r\n\r\n007,nan,false\r\nx,OOM,\r\ny,9007199254740993,NA',
    "sep=;\nTitle;;\nstep;share;size\n1;91,3%;1.234,5\n2;−4%;,5\nstep;share;size\n3;;+2\n",
    ',a,b\n0,5" disk,1e-3\n1, "x",-inf\n',
]


@pytest.fixture(scope="module")
def run(browser):
    """Evaluates a function of one JSON argument inside the runtime's scope."""
    page = browser.new_page()
    page.add_script_tag(content=runtime_script().removesuffix("})();\n") + "window.inside = (code) => eval(code);})();")
    return lambda function, value: page.evaluate(
        "([f, v]) => inside(`(${f})(parseJson(${JSON.stringify(v)}))`)", [function, json.dumps(value)]
    )


def seeded_numbers():
    rng = random.Random(0)
    ties = [rng.randrange(10**5) / 10 ** rng.randrange(7) for _ in range(300)]
    wide = [rng.uniform(-1, 1) * 10 ** rng.randrange(-12, 25) for _ in range(300)]
    return [*ties, *wide, 0.0, -0.0, 1e21, 1e-7, 99.95, 9007199254740993, 5e-324]


def test_formats(run):
    cases = json.loads((CASES / "format_cases.json").read_text(encoding="utf-8"))
    specs = ["", ",", ".1%", "+.0p", ",.2f", ".3g", ".1e"]
    cases += [[number, spec, format_value(number, spec)] for number in seeded_numbers() for spec in specs]
    assert run("(cases) => cases.map(([value, spec]) => format(value, spec))", cases) == [case[2] for case in cases]


def test_keys(run):
    values = [*seeded_numbers(), True, None, "a", math.nan, -math.inf]
    assert run("(values) => values.map(keyOf)", values) == [key_of(value) for value in values]


def test_formulas(run):
    cases = json.loads((CASES / "formula_cases.json").read_text(encoding="utf-8"))
    results = run("(cases) => cases.map(([formula, inputs]) => evaluate(formula, inputs))", cases)
    assert results == [pytest.approx(value, rel=1e-15) if type(value) is float else value for _, _, value in cases]


def test_a_condition_is_shown_as_written_and_with_its_values(run):
    losses = ["each", "get", ["where", ["ev", 0], ["list", "run", "kind"], "==", "ours"], "loss"]
    rows = [{"run": {"kind": kind}, "loss": loss} for kind, loss in (("ours", 1), ("base", 9), ("ours", 2))]
    function = "([formula, inputs]) => [describe(formula, ['a', 'b']), worked(formula, inputs)]"
    texts = run(function, [["<", ["mean", losses], ["*", 2, ["ev", 1]]], [rows, 4]])
    assert texts == ['mean(a[run.kind == "ours"].loss) < (2 * b)', "1.5 < (2 * 4)"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("t.csv", table) for table in TABLES),
        ("t.tsv", "a\tb\n\t1\nx y\t\n"),
        ("t.jsonl", '\ufeff{"a": NaN, "b": "NaN \\" 12345678901234567"}\r\n\r\n{"a": -12345678901234567891}\n'),
        ("t.json", '[{"a": -Infinity, "b": 0.12345678901234567, "c": 1234567890123456.5, "__proto__": 1}]'),
    ],
)
def test_files(run, name, text):
    layout = json.dumps(asdict(table_layout(name, text.encode()))) if name.endswith("sv") else None
    function = """([name, text, layout]) => parseFile(name, new TextEncoder().encode(text), layout)
        .map((row) => Object.entries(row).map(([key, value]) => [key, keyOf(value), typeof value === "string"]))"""
    rows = parse_data(name, text.encode())
    expected = [[[key, key_of(value), isinstance(value, str)] for key, value in row.items()] for row in rows]
    assert run(function, [name, text, layout]) == expected


def test_every_half_float(run):
    function = """() => {
        const bytes = new Uint8Array(Uint16Array.from(Array(65536).keys()).buffer);
        return readTensor(bytes, { dtype: "F16" }).data.join();
    }"""
    found = np.array(run(function, None).split(","), dtype=float)
    np.testing.assert_array_equal(found, np.arange(65536, dtype=np.uint16).view(np.float16))


def test_ticks_say_where_they_stand_and_never_touch(run):
    rng, axes = random.Random(1), []
    for _ in range(400):
        least, is_log = 10 ** rng.uniform(-9, 9), rng.random() < 0.4
        domain = [least, least * (1 + 10 ** rng.uniform(-2, 6))]
        domain[0] *= 1 if is_log else rng.choice([1, 0, -1])
        axes.append({"scale": "log" if is_log else "linear", "domain": domain, "nice": rng.random() < 0.5})
        axes[-1]["format"] = rng.choice(["", ".1%"]) if domain[1] < 100 else ""
    function = """(axes) => axes.map((axis) => scale(axis, 0, 260))
        .map(({ domain, ticks }) => [domain, ticks.map(({ at, text }) => [at, text, textWidth(text)])])"""
    for axis, (domain, ticks) in zip(axes, run(function, axes), strict=True):
        warp = math.log if axis["scale"] == "log" else float
        assert len(ticks) >= 2
        for at, text, _ in ticks:
            number = float(text.translate({0x2212: "-", 44: None}).rstrip("%kM"))
            number *= {"%": 0.01, "k": 1e3, "M": 1e6}.get(text[-1], 1)
            assert at == pytest.approx(
                260 * (warp(number) - warp(domain[0])) / (warp(domain[1]) - warp(domain[0])), abs=0.01
            )
        assert all(b[0] - a[0] >= (a[2] + b[2]) / 2 for a, b in itertools.pairwise(ticks)), (axis, ticks)
