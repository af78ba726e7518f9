import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nablaframe.publish.formats import FormatError, format_value
from nablaframe.publish.formula import FormulaError, describe, evaluate
from nablaframe.publish.refs import Ref

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def cases(name):
    return json.loads(Path(__file__).with_name(name).read_bytes())


def test_formats_worked_by_hand():
    for value, spec, text in cases("format_cases.json"):
        assert format_value(value, spec) == text, (value, spec)


def test_formulas_worked_by_hand():
    for formula, inputs, value in cases("formula_cases.json"):
        assert evaluate(formula, inputs) == value, formula


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), {"a": 1}, [1, None]])
def test_what_has_no_text_is_refused(value):
    with pytest.raises(FormatError):
        format_value(value)


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_the_default_format_keeps_three_digits(number):
    shown = Fraction(format_value(number).replace("−", "-"))
    assert abs(shown - Fraction(str(number))) <= abs(Fraction(str(number))) / 200


@pytest.mark.parametrize(
    "formula",
    [
        ["ev", 1],
        ["ev", -1],
        [],
        ["exec", "1"],
        ["*", "a", 10**9],
        ["**", 10, 10**9],
        ["max", ["ev", 0]],
        ["each", "list", ["ev", 0], ["ev", 0]],
        ["with", ["list", {}], "key", ["ev", 0]],
    ],
)
def test_a_bad_formula_is_refused(formula):
    with pytest.raises(FormulaError):
        evaluate(formula, [[1, float("nan")]])


def test_a_deep_formula_is_refused():
    formula = 1
    for _ in range(5000):
        formula = ["neg", formula]
    with pytest.raises(FormulaError, match="deep"):
        evaluate(formula, [])


def test_a_formula_reads_as_written():
    assert describe([">", ["-", ["ev", 0], ["max", ["ev", 1]]], 0.1], ["a", "b"]) == "(a - max(b)) > 0.1"


@quick
@given(st.text(min_size=1), st.text())
def test_a_ref_survives_its_text(file, key):
    ref = Ref(file).child(key)
    assert len(str(ref).split()) == 1
    assert Ref.parse(str(ref)) == ref
