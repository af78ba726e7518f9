"""A user's task: count upwards from a random start, modulo ten."""

import numpy as np

from nablaframe.model import Config
from nablaframe.zoo import Recipe, Task, token_at


def sample(random, count):
    return (random.randint(10, size=(count, 1)) + np.arange(7)) % 10


TASK = Task(
    name="counting",
    model=Config(vocabulary=10, context=6, layers=1, width=16, neurons=32),
    recipe=Recipe(steps=600, batch=16, warm_up=10, early_every=10, early_until=500),
    sample=sample,
    positions=(5,),
    variables={"token(p)": token_at(0)},
)
