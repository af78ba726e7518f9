from dataclasses import replace

import numpy as np
import pytest

from nablaframe.errors import UserError
from nablaframe.meters.naming import Names, f1_scores, name_units
from nablaframe.meters.renaming import BestNames, Persistence, Reuse, persistence, reuse
from nablaframe.meters.samples import Sample, task_samples
from nablaframe.meters.tuning import explained_by_frequency
from nablaframe.meters.units import Neurons
from nablaframe.zoo import load_task
from tests.dictionaries.toy import SAMPLES, TOKEN, VALUES, Toy, identity


def column(*values):
    return np.array(values)[:, None]


def test_f1_worked_by_hand():
    labels = column(*[0] * 5, *[1] * 5, 2, -1)
    sample = Sample(labels, [0], {"x": labels})
    names = Names.of([sample])
    assert names.value.tolist() == [0, 1]  # 2 is too rare.
    active = column(1, 1, 1, 1, 0, 1, 0, 0, 0, 0, 1, 1).astype(bool)
    np.testing.assert_allclose(f1_scores(names.holds(sample), active), [[8 / 12], [2 / 12]], rtol=1e-6)


def test_each_latent_is_named_for_its_field_and_value():
    (naming,) = name_units(Toy(), SAMPLES, [identity(0)])
    assert naming.named("token").rate == naming.named("previous").rate == 1
    assert naming.names.value[naming.best[TOKEN]].tolist() == list(range(VALUES))
    assert naming.score.tolist() == [1] * 2 * VALUES + [0] * VALUES
    np.testing.assert_array_equal(naming.sets("token").means[:, TOKEN], np.eye(VALUES))


def test_nothing_is_named_for_what_the_model_never_sees():
    latents, neurons = name_units(Toy(sees=0), SAMPLES, [identity(0), Neurons(2)])
    assert latents.named("token").rate == neurons.named("token").rate == 0
    assert latents.named("previous").rate == 1


def test_a_name_must_hold_on_windows_that_did_not_choose_it():
    scoring = replace(SAMPLES["score"], tokens=SAMPLES["score"].tokens[::-1])
    assert name_units(Toy(), SAMPLES | {"score": scoring}, [identity(0)])[0].named("token").rate == 0


def test_neurons_with_a_floor_are_named_only_by_their_own_threshold():
    class Raised(Toy):
        def __call__(self, tokens, hook):
            super().__call__(tokens, lambda name, x: hook(name, x + 0.5 * name.endswith("mlp.hook_post")))

    fitted, zero = name_units(Raised(), SAMPLES, [Neurons(2), Neurons(2, "zero")])
    assert (fitted.named("token").rate, zero.named("token").rate) == (1, 0)


def test_constant_and_repeated_descriptions_are_no_names():
    """At ⇒ the token and the one two before are fixed, the one before is a, and the next is c."""
    names = Names.of(list(task_samples(load_task("two-hop"), 1024).values()))
    assert names.descriptions == ("a", "b", "c", "token(p-3)")


def test_mistakes_are_named():
    (naming,) = name_units(Toy(), SAMPLES, [identity(0)])
    with pytest.raises(UserError, match="token, previous"):
        naming.sets("tokn")
    with pytest.raises(UserError, match=r"\[99\] occur fewer than 5"):
        naming.sets("token").best(np.array([99]), 4)
    with pytest.raises(UserError, match="blocks are 0 to 2"):
        name_units(Toy(), SAMPLES, [Neurons(3)])
    with pytest.raises(UserError, match=r"shape \(4, 1\)"):
        Sample(np.zeros((4, 3), int), [2], {"x": np.zeros(4, int)})


def test_tuned_neurons():
    class Waves:
        config = load_task("modular-addition").model

        def hook_points(self, length):
            return {"blocks.0.mlp.hook_post": (length, 5)}

        def __call__(self, tokens, hook):
            a, b = 2 * np.pi / 113 * tokens[:, :2].T
            tuned = [3 + np.cos(7 * (a + b) + 1), np.sin(20 * a) + np.cos(20 * b)]
            others = [np.cos(7 * a) + np.cos(9 * a), np.sin(1e4 * a * b * b), 0 * a]
            hook("blocks.0.mlp.hook_post", np.stack(tuned + others, 1)[:, None].repeat(3, 1))

    explained = explained_by_frequency(Waves(), load_task("modular-addition").windows("choose", 2048))
    assert (explained.argmax(0)[:2] + 1).tolist() == [7, 20]
    np.testing.assert_allclose(explained.max(0), [1, 1, 0.5, 0, 0], atol=0.04)


def best(*blocks):
    """From each neuron's (description, value), or None."""
    table = np.array([[(*name, 1) if name else (0, 0, 0) for name in block] for block in blocks])
    return BestNames(*table.transpose(2, 0, 1))


def test_only_a_change_of_both_description_and_value_is_unrelated():
    before = best([(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), None])
    after = best([(0, 1), (1, 2), (0, 9), (1, 9), None, (1, 1)])
    assert persistence(before, after, 1).unrelated == 1
    assert persistence(before, after, 1).lost == 1
    distinct = best([(index, index) for index in range(50)])
    assert persistence(distinct, distinct, 200) == Persistence(50, 0, 0, 49)
    assert persistence(best([None]), best([None]), 200) == Persistence(0, 0, 0, 0)


def test_reuse_against_the_base_rate_of_the_recruits_blocks():
    before = best([(0, 1), None, None, None], [(0, 1), (0, 1), (0, 1), None], [(0, 1)] * 4)
    after = best([(1, 1), (1, 2), None, None], [(1, 1), (0, 1), None, None], [(0, 1)] * 4)
    assert reuse(before, after, 1) == Reuse(3, 2 / 3, pytest.approx((1 / 4 + 1 / 4 + 3 / 4) / 3))
    assert reuse(before, after, 2) == Reuse(0, None, None)
