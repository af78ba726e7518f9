"""Time axes, bands with gaps and long tables, from the declaration to the audit of what is drawn."""

import math

import pytest

from nablaframe.audit.report import Audit
from nablaframe.errors import UserError

DAY = 86400
LINE = "data: d.json\nmark: line\nx: day\ny: y\n"


def rows(*days):
    return {"d.json": [{"day": day, "y": y} for y, day in enumerate(days)]}


@pytest.mark.parametrize(
    ("days", "axis"),
    [
        (("1970-01-14", "1970-01-02", "1970-02-01"), ""),
        (("1970-01-14 00:00:00", "1970-01-02T02:00:00+02:00", "1970-02-01T00:00:00.000Z"), ""),
        (("1/14/1970", "1/2/1970", "2/1/1970"), ""),
        (("14/01/70 00:00", "02/01/70 00:00", "01/02/70 00:00"), ""),
        (("14.01.1970", "02.01.1970", "01.02.1970"), ""),
        (("Jan 14, 1970", "Jan 2, 1970", "Feb 1, 1970"), ""),
        (("14-Jan-70", "2-Jan-70", "1-Feb-70"), ""),
        ((19700114, 19700102, 19700201), 'axes: {x: {dates: "%Y%m%d"}}'),
    ],
)
def test_dates_stand_at_their_distance_in_time(make_figure, days, axis):
    [line] = make_figure(LINE + axis, rows(*days)).marks({})
    assert [(point.x / DAY, point.y) for point in line.points] == [(1, 1), (13, 0), (31, 2)]


@pytest.mark.parametrize(
    ("days", "axis", "message"),
    [
        (("01/02/2026", "03/02/2026"), "", 'day or the month first. Give the x axis `dates: "%d/%m/%Y"`'),
        (("2026-01-02", "soon"), "", "'soon' cannot be read as a date like the others"),
        (("a", "b"), "axes: {x: {scale: time}}", "'a' cannot be read as a date"),
        (("2026-01-02",), "axes: {y: {scale: time}}", "a time axis is the x"),
    ],
)
def test_dates_are_never_guessed(make_figure, days, axis, message):
    with pytest.raises(UserError) as caught:
        make_figure(LINE + axis, rows(*days))
    assert message in str(caught.value)


def test_other_text_and_bars_stay_categories(make_figure):
    assert make_figure(LINE, rows("v1.2.10", "2023-24")).axis("x").scale == "category"
    assert make_figure(LINE.replace("line", "bar"), rows("2026-01-02")).axis("x").scale == "category"


def test_time_axes_broken_bands_and_long_tables_pass_the_audit(make_report, open_page):
    spans = {
        "years": ["2011-03-05", "2014-01-01", "2026-07-09"],
        "months": ["2026-08-03", "2026-08-04", "2027-03-01"],
        "hours": ["2026-08-03 19:10", "2026-08-03 23:00", "2026-08-04 07:45"],
        "one": ["2026-08-03"],
    }
    gaps = [{"x": x, "seed": seed, "y": math.nan if x == 2 else x + seed} for x in range(5) for seed in (0, 1)]
    evidence = {f"{name}.json": rows(*days)["d.json"] for name, days in spans.items()}
    evidence |= {"gaps.json": gaps, "long.json": [{"n": n, "half": n % 2} for n in range(420)]}
    blocks = {name: LINE.replace("d.json", f"{name}.json") for name in spans}
    blocks["months"] += "controls: [{field: day, type: slider}]"
    blocks["gaps"] = "data: gaps.json\nmark: line\nx: x\ny: y\nover: seed"
    blocks["long"] = "data: long.json\nmark: table\ncolumns: [n]\ncontrols: [half]"
    report = make_report(evidence, "".join(f"```figure\nid: {k}\ntitle: T\n{v}\n```\n" for k, v in blocks.items()))

    page = open_page(report / "dist/index.html")
    ticks = {name: page.locator(f"#{name} [data-axis=x] .nf-tick").all_text_contents() for name in spans}
    assert "2020" in ticks["years"]
    assert "Jan 2027" in ticks["months"]
    assert {"4 Aug 2026 00:00", "06:00"} <= set(ticks["hours"])
    assert page.get_attribute("#gaps [data-mark=band]", "d").count("M") == 2
    page.focus("#long td")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#long td:focus") == "2"
    assert list(Audit(report).findings(page.context.browser)) == []
