from dataclasses import replace

import numpy as np
import pytest

from nablaframe.checks.donor import donor_check
from nablaframe.errors import UserError
from nablaframe.meters import steering
from nablaframe.meters import swaps as zoo_swaps
from nablaframe.meters.ablation import Variance, fidelity
from nablaframe.meters.envelopes import envelope, read_name
from nablaframe.meters.steering import Bench, steer
from nablaframe.meters.units import Neurons
from nablaframe.model import Add
from nablaframe.zoo import two_hop
from tests.dictionaries.toy import ANSWER, AT, SAMPLES, VALUES, WIDTH, Toy, identity, swaps, token_sets, tokens

OUTPUT = "blocks.2.hook_mlp_out"
CHANCE = 1 / VALUES


@pytest.mark.parametrize(("model", "rate"), [(Toy(), 1), (Toy(computes=0), 0), (Toy(sees=0), 0)])
def test_steering_follows_only_where_the_model_uses_the_variable(model, rate):
    found = steer(Bench(model, swaps()), token_sets(model, identity(0)))
    assert (found.follows.rate, found.null.rate, found.follows.instances) == pytest.approx((rate, 0, 256), abs=CHANCE)


def test_the_null_moves_the_set_s_amounts_and_spares_what_it_should():
    sets, instances = token_sets(Toy(), identity(0)), swaps()
    sets = replace(sets, firing=np.where(np.arange(WIDTH) == 20, 0.95, sets.firing))
    codes = Bench(Toy(), instances).codes(sets.units)
    change = steering.swap_at_random(sets, instances, codes)
    added = np.maximum(steering.swap_sets(sets, instances, 0 * codes), 0)
    np.testing.assert_array_equal(np.sort(np.maximum(change, 0)), np.sort(added))
    assert not (change > 0)[sets.best(instances.new, 8) | (codes > 0)].any()
    assert not (change < 0)[sets.best(instances.old, 8)].any()
    assert not change[:, 20].any() and not change[:, ANSWER].any()  # Always on, and never on.
    assert (change < 0).any() and not (change + codes)[change < 0].any()


def test_k_units_are_set_to_their_means():
    bench, sets = Bench(Toy(), swaps()), token_sets(Toy(), Neurons(2))
    chosen, codes = steering.best_of_both(sets, bench.swaps, 1), bench.codes(sets.units)
    np.testing.assert_array_equal(
        codes + steering.to_means(sets, bench.swaps, codes, chosen), np.eye(VALUES)[bench.swaps.new]
    )
    random = steering.as_many_at_random(chosen)
    assert (random.sum(1) == 2).all()
    rates = [
        bench.follows(sets.units, steering.to_means(sets, bench.swaps, codes, each)).rate for each in (chosen, random)
    ]
    assert rates[0] == 1 and rates[1] < 0.15


def push(instances, strength):
    answers = np.eye(WIDTH)[ANSWER][instances.new_answer]
    return [Add(OUTPUT, strength * answers[:, None], at=AT)]


def test_donor_check_where_the_component_decides():
    instances = swaps()
    check = donor_check(
        Bench(Toy(), instances),
        OUTPUT,
        SAMPLES["fit"],
        "token",
        {"weak": push(instances, 0.5), "strong": push(instances, 2)},
    )
    assert (check.unedited.rate, check.donor.rate) == (0, 1)
    assert [(each.follows.rate, each.past_donor) for each in check.edits.values()] == [(0, False), (1, False)]
    assert check.ablation.changed.rate > 0.8 and check.ablation.loss > 2


def test_donor_check_finds_an_edit_that_outdoes_a_component_nobody_needs():
    instances = swaps()
    check = donor_check(
        Bench(Toy(bypass=20), instances),
        OUTPUT,
        SAMPLES["fit"],
        "token",
        {4: push(instances, 4), 0: push(instances, -0.0)},
    )
    assert (check.donor.rate, check.ablation.changed.rate) == (0, 0)
    assert (check.edits[4].follows.rate, check.edits[4].past_donor, check.edits[4].norm_percentile) == (1, True, 100)
    assert not check.edits[0].past_donor


def test_donor_check_takes_a_scorer_and_names_mistakes():
    bench = Bench(Toy(bypass=20), swaps())
    raised = lambda logits: logits[np.arange(256), bench.swaps.new_answer] > 7  # noqa: E731
    assert donor_check(bench, OUTPUT, SAMPLES["fit"], "token", {}, raised).donor.rate == 1
    with pytest.raises(UserError, match="a truth value for each of the 256"):
        donor_check(bench, OUTPUT, SAMPLES["fit"], "token", {}, lambda logits: logits.max(1))
    with pytest.raises(UserError, match="no donor holds"):
        donor_check(bench, OUTPUT, replace(SAMPLES["fit"], labels={"token": np.zeros((512, 1), int)}), "token", {})
    with pytest.raises(UserError, match="256 integers"):
        replace(bench.swaps, at=2)


def test_envelope_holds_once_the_model_both_shows_and_uses_the_variable():
    history = [(0, Toy(sees=0)), (10, Toy(computes=0)), (20, Toy()), (30, Toy(computes=2))]
    readings = read_name(history, token_sets(Toy(), identity(0).carried_to(Toy())), swaps())
    assert [(each.f1, each.follows.rate) for each in readings[1:]] == [
        (1, pytest.approx(0, abs=CHANCE)),
        (1, 1),
        (1, 1),
    ]
    assert readings[0].f1 == 0
    assert envelope(readings, 0.5) == [20, 30]


def test_variance_is_about_the_mean():
    variance = Variance()
    variance.add(np.array([[2.0, 0]]), np.array([[2.0, 1]]))
    variance.add(np.array([[0.0, 4]]), np.array([[0.0, 3]]))
    assert variance.unexplained == pytest.approx(0.2)


def test_fidelity_of_a_perfect_dictionary_and_of_one_that_knows_only_the_mean():
    windows = np.hstack([drawn := tokens("fidelity", 200), (drawn[:, 2:] + 1) % VALUES])
    perfect = fidelity(Toy(), identity(0), windows, windows, [AT])
    assert (perfect.fvu, perfect.cost, perfect.recovered, perfect.dead) == (0, 0, 1, pytest.approx(1 / 3))
    assert perfect.ablation_cost == pytest.approx(np.log(VALUES), abs=0.1)
    mean = np.r_[[np.bincount(drawn.ravel()) / drawn.size] * 2 + [np.zeros(VALUES)]].ravel().astype(np.float32)
    blind = replace(identity(0), encoder=np.zeros((WIDTH, WIDTH), np.float32), decoder_bias=mean)
    found = fidelity(Toy(), blind, windows, windows, [AT])
    assert (found.fvu, found.recovered, found.dead) == (pytest.approx(1), pytest.approx(0, abs=1e-5), 1)


def test_the_zoo_s_swaps_ask_what_they_say():
    rows = np.arange(200)
    b = zoo_swaps.intermediate_swaps(200)
    facts = [dict(zip(window[two_hop.SUBJECTS], window[two_hop.OBJECTS], strict=True)) for window in b.tokens]
    for fact, query, old, new, before, after in zip(
        facts, b.tokens[:, 24], b.old, b.new, b.old_answer, b.new_answer, strict=True
    ):
        assert (
            (fact[query], fact[old], fact[new]) == (old, before, after) and new not in (query, old) and before != after
        )
    source = zoo_swaps.source_token_swaps(200)
    assert (source.tokens[rows, source.at] == source.old).all() and source.read_at.min() >= 32
    for window, at, read_at, new in zip(source.tokens, source.at, source.read_at, source.new, strict=True):
        assert np.flatnonzero(window[:read_at] == window[read_at]).tolist() == [at - 1] and new not in window
    term = zoo_swaps.term_swaps("a", 200)
    assert ((term.new + term.tokens[:, 1]) % 113 == term.new_answer).all() and (term.new != term.old).all()
