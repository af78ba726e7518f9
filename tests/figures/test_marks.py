"""What a declaration must show, against answers worked by hand."""

import math

import numpy as np
import pytest
from safetensors.numpy import save

from nablaframe.errors import UserError
from nablaframe.publish.figures import Read

RUNS = {
    "runs/seed-0/log.csv": "step,loss\n10,1\n0,4\n",
    "runs/seed-1/log.csv": "step,loss\n0,8\n10,3\n",
    "runs/notes.json": {},
}
LOSS = "data: runs/seed-{seed}/log.csv\nmark: line\nx: step\ny: loss\n"


def shown(figure, kind, **state):
    marks = figure.marks(figure.states()[0] | state)
    return [[(point.x, point.y) for point in mark.points] for mark in marks if mark.kind == kind]


def test_a_glob_is_averaged_over_seeds(make_figure):
    figure = make_figure(LOSS + "over: seed", RUNS)
    assert shown(figure, "line") == [[(0, 6), (10, 2)]]
    assert shown(figure, "band") == [[(0, 4), (10, 1), (10, 3), (0, 8)]]
    assert figure.reads == (Read("runs/seed-0/log.csv"), Read("runs/seed-1/log.csv"))
    assert figure.table().rows == (("10", "2 (1 to 3)"), ("0", "6 (4 to 8)"))


@pytest.mark.parametrize(("spread", "half"), [("sd", math.sqrt(8)), ("se", 2)])
def test_spreads(make_figure, spread, half):
    [band] = shown(make_figure(LOSS + f"over: seed\nspread: {spread}", RUNS), "band")
    assert (band[0][1], band[-1][1]) == pytest.approx((6 - half, 6 + half))


def test_seeds_are_never_joined_into_one_line_unasked(make_figure):
    with pytest.raises(UserError, match=r"index.md:13: several rows .* \(step = 10\)"):
        make_figure(LOSS, RUNS)


def test_a_mean_pools_only_what_it_names(make_figure):
    rows = {"r.csv": "step,seed,method,loss\n0,0,a,1\n0,1,a,2\n0,0,b,3\n0,1,b,6"}
    body = "data: r.csv\nmark: line\nx: step\ny: loss\nover: "
    with pytest.raises(UserError, match="would pool rows"):
        make_figure(body + "seed", rows)
    assert shown(make_figure(body + "[seed, method]", rows), "line") == [[(0, 3)]]


def test_a_diverged_seed_leaves_a_gap_in_the_mean(make_figure):
    figure = make_figure(LOSS + "over: seed", RUNS | {"runs/seed-2/log.csv": "step,loss\n0,6\n10,nan\n"})
    assert shown(figure, "line") == [[(0, 6)]]


def test_states_reach_every_mark(make_figure):
    figure = make_figure(LOSS + "controls: [{field: seed, default: 1}, {field: step, type: slider}]", RUNS)
    assert figure.states() == [{"seed": "1", "step": "0"}, {"seed": "0", "step": "0"}, {"seed": "1", "step": "10"}]
    assert shown(figure, "line", seed="0") == [[(0, 4), (10, 1)]]
    assert shown(figure, "cursor", step="10") == [[(10, None)]]
    [readout] = [mark for mark in figure.marks({"seed": "0", "step": "10"}) if mark.kind == "readout"]
    assert (readout.text, readout.ev) == ("1", "runs/seed-0/log.csv#/0/loss runs/seed-0/log.csv#/0/step")
    assert figure.check_state("seed=0&step=10") is None
    assert "no option `2`" in figure.check_state("seed=2")


def test_lists_are_zipped_and_odd_keys_escaped(make_figure):
    data = {"a b": {"val/loss": [0.5, 0.25], "top.1": {"x": [{"v": 1}, {"v": 2}]}}}
    figure = make_figure("data: r.json#/{run}\nmark: dot\nx: top.1.x.v\ny: val/loss", {"r.json": data})
    assert shown(figure, "dot") == [[(1, 0.5)], [(2, 0.25)]]
    assert figure.marks({})[1].ev == "r.json#/a%20b/val~1loss/1 r.json#/a%20b/top.1/x/1/v"


@pytest.mark.parametrize(
    ("where", "kept"),
    [("{lr: 1e-3}", [0]), ("{ok: True}", [0, 2]), ("{lr: {min: 0.01}}", [1, 2]), ("{lr: {not: [0.10, 1]}}", [0])],
)
def test_where(make_figure, where, kept):
    rows = [{"lr": 0.001, "ok": True}, {"lr": 0.1, "ok": False}, {"lr": 1.0, "ok": True}]
    figure = make_figure(f"data: r.json\nmark: dot\nx: index\ny: lr\nwhere: {where}", {"r.json": rows})
    assert [points[0][0] for points in shown(figure, "dot")] == kept


def test_columns_of_one_row_become_labelled_bars(make_figure):
    figure = make_figure(
        "data: r.json\nmark: bar\nx: [ours, base]\naxes: {x: {format: pct}}", {"r.json": {"ours": 0.5625, "base": 0}}
    )
    assert shown(figure, "bar") == [[(0.5625, "ours")], [(0, "base")]]
    assert [mark.text for mark in figure.marks({}) if mark.text] == ["56.3%", "0.0%"]


def test_a_histogram_counts_as_numpy_does(make_figure):
    values = np.random.default_rng(0).normal(size=500)
    figure = make_figure("data: r.json\nmark: histogram\nx: value\nbins: 7", {"r.json": values.tolist()})
    assert [corners[1][1] for corners in shown(figure, "bin")] == np.histogram(values, 7)[0].tolist()


def test_a_heatmap_reads_one_tensor(make_figure):
    tensors = {"t.safetensors": save({"w": np.arange(12.0).reshape(2, 2, 3), "other": np.zeros(1)})}
    body = "data: t.safetensors#w\ndims: [head, query, key]\nmark: heatmap\nx: key\ny: query\nfacet: head"
    figure = make_figure(body, tensors)
    last = [mark for mark in figure.marks({}) if mark.kind == "cell"][-1]
    assert (last.panel, last.points[0].x, last.points[0].y, last.points[0].value) == ("1", "2", "1", 11)
    assert (last.ev, figure.reads) == ("t.safetensors#/w/1/1/2", (Read("t.safetensors", "w"),))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("data: q.json\nmark: dot\nx: a", r"index.md:12: no file in evidence/ matches q.json. Did you mean `r.json`"),
        ("data: r.json#/row\nmark: dot\nx: a", "nothing at /row. Did you mean `rows`"),
        ("data: r.json#/rows\nmark: dot\nx: los", "Did you mean `loss`"),
        ("data: r.json#/rows\nmark: dot\nx: loss\nfacet: seeds", "no layer's rows have the field `seeds`"),
        ("data: r.json#/rows\nmark: dot\nx: loss\nwhere: {seed: 7}", "is left to draw"),
        ("data: r.json#/rows\nmark: dot\nx: loss\naxes: {x: {scale: log}}", "reaches -1, which a log scale cannot"),
        ("data: r.json#/rows\nmark: dot\nx: loss\naxes: {x: {domain: [-1, 1]}}", "reaches 2, which the domain"),
        ("data: r.json#/rows\nmark: dot\nx: time", r"r.json#/rows/1/time is 'OOM'"),
        ("data: r.json#/rows\nmark: line\nx: seed\ny: late", r"r.json#/rows/0/late is 'OOM'"),
        ("data: r.json\nmark: line\nx: rows.seed\ny: short", "differ in length"),
        ("data: r.json#/rows\nmark: dot\nx: loss\ncontrols: [{field: seed, default: 4}]", "no option `4`"),
    ],
)
def test_what_cannot_be_drawn_is_refused(make_figure, body, message):
    rows = [{"seed": 0, "loss": 2, "time": 3, "late": "OOM"}, {"seed": 1, "loss": -1, "time": "OOM", "late": 3}]
    with pytest.raises(UserError, match=message):
        make_figure(body, {"r.json": {"rows": rows, "short": [1]}})
