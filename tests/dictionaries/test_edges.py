from dataclasses import replace

import numpy as np
import pytest

from nablaframe.checks.twin import Experiment, twin_check
from nablaframe.errors import UserError
from nablaframe.meters.edges import latent_edge, measure_edge, where_active
from nablaframe.meters.opening import open_up
from nablaframe.meters.units import Neurons
from nablaframe.model import Add
from tests.dictionaries.toy import (
    ANSWER,
    AT,
    TOKEN,
    VALUES,
    WIDTH,
    Toy,
    answer_sets,
    identity,
    swaps,
    token_sets,
    tokens,
)


def only(field, block):
    """A dictionary that sees one field of the residual."""
    encoder = np.zeros((WIDTH, WIDTH), np.float32)
    encoder[field, field] = np.eye(VALUES)
    return replace(identity(block), encoder=encoder)


def carry(model, role=""):
    return latent_edge(model, token_sets(model, identity(0)), token_sets(model, identity(1)), swaps(), "value", 128)


def hop(model, role=""):
    return latent_edge(
        model, token_sets(model, identity(1)), answer_sets(model, only(ANSWER, 2)), swaps(), "answer", 128
    )


def summary(edge):
    return edge.follows.rate, edge.frozen.rate, edge.label


def test_a_carry_survives_freezing_and_a_computed_edge_does_not():
    carried, computed = measure_edge(Toy(), carry(Toy())), measure_edge(Toy(), hop(Toy()))
    assert (summary(carried), summary(computed)) == ((1, 1, "carried"), (1, 0, "computed"))
    assert carried.null.rate < 0.1 and computed.null.rate == 0 and computed.follows.instances == 128


def test_an_edge_from_neurons_leaves_their_own_write_free():
    experiment = latent_edge(
        Toy(), token_sets(Toy(), Neurons(2)), answer_sets(Toy(), only(ANSWER, 2)), swaps(), "answer"
    )
    assert summary(measure_edge(Toy(), experiment)) == (1, 1, "carried")


def test_only_instances_with_an_active_downstream_set_count():
    sets = token_sets(Toy(), only(TOKEN, 1))
    deaf = replace(sets.units, encoder_bias=-np.float32(np.arange(WIDTH) >= 4))
    kept = where_active(Toy(), replace(sets, units=deaf), swaps(), "value", 512)
    assert kept.old.tolist() == [old for old in swaps().old if old < 4]
    with pytest.raises(UserError, match="no edge to measure"):
        hop(Toy(computes=0))


def own_meter(model, role):
    """A user's steering vector, against one of the same size in another field."""
    instances, eye = swaps(), np.eye(WIDTH)
    swap, null = (
        [Add("blocks.0.hook_resid_post", 2 * eye[instances.new + shift, None], at=AT)] for shift in (0, VALUES)
    )
    return Experiment(
        instances.tokens, swap, null, "logits", AT, lambda found: found[:, 0].argmax(1) == instances.new_answer
    )


@pytest.mark.parametrize(
    ("model", "meter", "verdict"),
    [(Toy(), carry, "twin too"), (Toy(), own_meter, "learned"), (Toy(computes=0), own_meter, "inconclusive")],
)
def test_twin_check(model, meter, verdict):
    order = []

    def make_twin():
        order.append("made")
        return Toy(computes=0)

    check = twin_check(model, make_twin, lambda model, role: order.append(role) or meter(model, role))
    assert (check.verdict, order) == (verdict, ["trained", "made", "twin"])


def test_an_experiment_that_reads_upstream_or_a_misspelt_hook_is_refused():
    with pytest.raises(UserError, match="doesn't come after"):
        measure_edge(Toy(), replace(own_meter(Toy(), ""), read="blocks.0.hook_mlp_out"))
    with pytest.raises(UserError, match="nearest are: logits"):
        measure_edge(Toy(), replace(own_meter(Toy(), ""), read="logit"))


def test_opening_up_finds_the_one_input_of_an_answer():
    windows = tokens("opened", 8)
    at, answers = np.full(8, AT), ANSWER.start + (windows[:, AT] + 1) % VALUES
    opened = open_up(Toy(computes=3), windows, identity(1), identity(2), at, answers)
    expected = np.zeros((8, 3, WIDTH))
    expected[np.arange(8), AT, windows[:, AT]] = 3
    np.testing.assert_allclose(opened.attributions, expected, atol=1e-6)
    assert opened.inputs.tolist() == [1] * 8

    mixed = identity(2).encoder.copy()
    mixed[TOKEN, 0], mixed[VALUES : 2 * VALUES, 0] = 5, -4  # The token excites latent 0; the previous one inhibits it.
    assert set(
        open_up(Toy(computes=3), windows, identity(1), replace(identity(2), encoder=mixed), at, 0 * at).inputs
    ) == {2}


def test_opening_up_finds_nothing_where_the_upstream_dictionary_is_blind():
    windows = tokens("opened", 8)
    at, answers = np.full(8, AT), ANSWER.start + (windows[:, AT] + 1) % VALUES
    opened = open_up(Toy(computes=3), windows, only(slice(VALUES, 2 * VALUES), 1), identity(2), at, answers)
    assert not opened.attributions.any() and not opened.inputs.any()
