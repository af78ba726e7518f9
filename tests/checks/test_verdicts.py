import numpy as np
import pytest

from nablaframe.checks.twin import Edge, TwinCheck
from nablaframe.meters.rates import Rate


def edge(swapped, null):
    follows, null = (Rate.of(np.arange(80) < hits) for hits in (swapped, null))
    return Edge(
        follows, null, null, null, follows.rate - null.rate, "computed" if follows.low > null.high else "absent"
    )


@pytest.mark.parametrize(
    ("trained", "twin", "verdict"),
    [((40, 0), (7, 0), "learned"), ((9, 0), (7, 0), "inconclusive"), ((9, 0), (9, 0), "twin too")],
)
def test_learned_needs_the_model_to_outdo_its_twin_and_not_only_its_null(trained, twin, verdict):
    assert edge(*trained).label == "computed"
    assert TwinCheck.of(edge(*trained), edge(*twin)).verdict == verdict
