import numpy as np
import pytest

from nablaframe.errors import UserError
from nablaframe.randomness import stream
from nablaframe.zoo import TASKS, induction, load_task, modular_addition, two_hop, two_hop_decoys


def facts(window):
    return dict(zip(window[0:24:4].tolist(), window[2:24:4].tolist(), strict=True))


def rows(windows):
    return set(map(tuple, windows.tolist()))


@pytest.mark.parametrize("name", TASKS)
def test_a_batch_depends_on_seed_and_step_alone_and_held_out_sets_are_disjoint(name):
    task = load_task(name)
    np.testing.assert_array_equal(task.batch(1, 5), task.batch(1, 5))
    assert rows(task.batch(1, 5)) != rows(task.batch(1, 6)) != rows(task.batch(2, 6))
    assert len(set.union(*(rows(task.windows(part, 600)) for part in ("fit", "choose", "score")))) == 1800


def test_induction_tiles_distinct_tokens():
    windows = induction.TASK.windows("score", 500)
    periods = [len(set(window)) for window in windows.tolist()]
    assert set(periods) == set(range(8, 33))
    assert induction.period(windows).tolist() == periods
    assert all((window[period:] == window[:-period]).all() for window, period in zip(windows, periods, strict=True))
    np.testing.assert_array_equal(induction.TASK.values("token(p+1)", windows), windows[:, 33:])


def test_two_hop_holds_its_chain():
    windows = two_hop.TASK.windows("score", 2000)
    for window, (b,) in zip(windows, two_hop.TASK.values("b", windows), strict=True):
        known, a, c = facts(window), window[24], window[26]
        assert len(known) == 6 and len({a, b, c}) == 3
        assert known[a] == b and known[b] == c and list(known.values()).count(c) == 1
    assert (windows[:, [1, 3, 21, 23, 25]] == [48, 49, 48, 49, 50]).all()
    assert np.mean([window[26] in facts(window) for window in windows]) == pytest.approx(4 / 46, abs=0.02)
    assert np.mean(windows[:, 0] == windows[:, 24]) == pytest.approx(1 / 6, abs=0.03)


def test_the_broken_chain_cannot_be_followed():
    for window in two_hop.broken_chain(stream("test"), 500):
        known = facts(window)
        assert len(known) == 6 and known[window[24]] not in known and window[26] not in window[:26]


def test_decoy_windows_have_three_separate_chains():
    for window in two_hop_decoys.TASK.windows("score", 200):
        known = facts(window)
        ends = {start: known[middle] for start, middle in known.items() if middle in known}
        assert len(set(ends.values())) == 3 and ends[window[24]] == window[26]


def test_modular_addition_never_scores_a_trained_pair():
    task, trained = modular_addition.TASK, rows(modular_addition.training_pairs())
    assert len(trained) == 3831 and rows(task.batch(0, 0)) <= trained
    assert len(trained | rows(task.held_out())) == 113**2 == 3831 + len(task.held_out())
    assert all(equals == 113 and (a + b) % 113 == c for a, b, equals, c in trained)


def test_checkpoints_are_dense_early():
    assert induction.TASK.recipe.checkpoints == [*range(0, 1501, 50), *range(1750, 4001, 250)]
    assert two_hop.TASK.recipe.checkpoints == list(range(0, 20_001, 250))


@pytest.mark.parametrize(
    ("text", "message"), [("x = 1", "defines no task"), ("\n1 / 0", r"task\.py:2: ZeroDivisionError")]
)
def test_a_broken_task_file_is_explained(tmp_path, text, message):
    (tmp_path / "task.py").write_text(text)
    with pytest.raises(UserError, match=message):
        load_task(str(tmp_path / "task.py"))
