"""Axes read from tick labels, against answers worked by hand."""

import random
from decimal import Decimal
from types import SimpleNamespace

import pytest

from nablaframe.audit.readings import Label
from nablaframe.audit.rulers import Unreadable, category_ruler, declared_ruler, number_ruler, read_number
from nablaframe.publish.formats import format_value


def ticks(texts, pixels):
    return tuple(Label(text, "", at) for text, at in zip(texts, pixels, strict=True))


def categories(*labels):
    return SimpleNamespace(categories=tuple(map(str, range(len(labels)))), labels=labels)


@pytest.mark.parametrize(
    ("text", "number"),
    [("−0.5", "-0.5"), ("+1,200", "1200"), ("25%", "0.25"), ("3e−5", "0.00003"), ("20k", "20000"), ("1.5M", "1500000")],
)
def test_numbers_are_read_as_a_page_writes_them(text, number):
    assert read_number(text) == Decimal(number)


def test_every_format_reads_back_within_its_rounding():
    lot = random.Random(0)
    for _ in range(500):
        value = lot.uniform(-1, 1) * 10 ** lot.randint(-8, 8)
        number = read_number(format_value(value, lot.choice(["+,.2f", ",.1%", ".3e", ".0f"])))
        assert abs(number - Decimal(value)) <= Decimal("0.5").scaleb(number.as_tuple().exponent)


def test_values_are_placed_between_and_beyond_the_ticks():
    assert number_ruler(ticks(["0%", "50%"], [300, 200]), False, False).at([0.25, 1]) == pytest.approx([250, 100])
    assert number_ruler(ticks(["0", "50"], [0, 100]), False, True).at(0.25) == pytest.approx(50)
    assert number_ruler(ticks(["0.1", "1", "10"], [0, 80, 160]), True, False).at(100) == pytest.approx(240)
    assert number_ruler(ticks(["0", "2e−200"], [0, 100]), False, False).at(1e-200) == pytest.approx(50)


@pytest.mark.parametrize(
    ("texts", "is_log"),
    [(["0", "1", "3"], False), (["1", "2", "3"], True), (["0", "1", "10"], True), (["1"], False), (["1", "a"], False)],
)
def test_ticks_on_no_scale_are_refused(texts, is_log):
    with pytest.raises(Unreadable):
        number_ruler(ticks(texts, range(0, 50 * len(texts), 50)), is_log, False)


def test_dates_are_seconds_and_a_bare_time_keeps_the_day():
    axis = SimpleNamespace(scale="time")
    ruler = declared_ruler(ticks(["2 Jan 1970", "12:00", "3 Jan 1970"], [0, 50, 100]), axis, set())
    assert ruler.at(86400 + 6 * 3600) == pytest.approx(25)
    with pytest.raises(Unreadable, match="no date"):
        declared_ruler(ticks(["1970", "19710"], [0, 50]), axis, set())


def test_thinned_repeated_and_blank_categories_find_their_places():
    thinned = category_ruler(ticks("aaa", [10, 30, 50]), categories(*"abaaab"), {"0", "5"})
    assert thinned.at(["1", "5"]) == pytest.approx([20, 60])
    blank = category_ruler(ticks(["a", "", "c"], [10, 0, 50]), categories("a", " ", "c", "d"), {"0", "1", "2"})
    assert blank.at(["1"]) == pytest.approx([30])


@pytest.mark.parametrize(
    ("texts", "pixels"), [("bac", [0, 10, 20]), ("abc", [0, 10, 40]), ("a", [0]), ("abx", [0, 1, 2])]
)
def test_categories_out_of_order_or_place_are_refused(texts, pixels):
    with pytest.raises(Unreadable):
        category_ruler(ticks(texts, pixels), categories(*"abc"), {"0", "1", "2"})
