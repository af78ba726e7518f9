from concurrent.futures import ThreadPoolExecutor

import pytest

from nablaframe.errors import UserError
from nablaframe.studies.pipeline.steps import Step, bring_up_to_date


@pytest.fixture
def done():
    return []


def step(done, name, *needs, jobs=1):
    """Each job reveals the next, as a seed that fails inclusion calls for another."""

    def pending():
        count = done.count(name)
        return {f"{name} {count}": lambda: done.append(name)} if count < jobs else {}

    return Step(name, needs, pending)


def test_steps_run_after_what_they_need_and_only_once(done):
    steps = [
        step(done, "runs", jobs=3),
        step(done, "other"),
        step(done, "seeds", "runs"),
        step(done, "result", "seeds"),
    ]
    with ThreadPoolExecutor(2) as executor:
        assert bring_up_to_date(steps, ["result"], executor) == 5
        assert done == ["runs", "runs", "runs", "seeds", "result"]
        assert bring_up_to_date(steps, [], executor) == 1
        assert bring_up_to_date(steps, [], executor) == 0
        with pytest.raises(UserError, match="resutl: no such study"):
            bring_up_to_date(steps, ["resutl"], executor)


def fail():
    raise UserError.at("job", "it broke.")


@pytest.mark.parametrize(("job", "message"), [(fail, "it broke"), (lambda: None, "still out of date")])
def test_a_failed_step_stops_those_that_need_it(done, job, message):
    steps = [Step("first", (), lambda: {"job": job}), step(done, "second", "first")]
    with ThreadPoolExecutor(2) as executor, pytest.raises(UserError, match=message):
        bring_up_to_date(steps, [], executor)
    assert not done
