"""A user's task, with awkward sizes and token names: say the first token again."""

import numpy as np

from nablaframe.model import Config
from nablaframe.zoo import Recipe, Task, everywhere


def sample(random, count):
    tokens = random.randint(8, size=(count, 4))
    return np.hstack([tokens, np.full((count, 1), 8), tokens[:, :1]])


TASK = Task(
    name="recall.é",
    model=Config(vocabulary=9, context=5, layers=2, width=18, neurons=27, heads=3),
    recipe=Recipe(steps=150, batch=16, warm_up=10, peak_rate=1e-2, early_every=75, early_until=150),
    sample=sample,
    positions=(4,),
    variables={"first <i>": everywhere(lambda windows: windows[:, 0])},
    token_names={7: "</script> x", 8: "⇒"},
)
