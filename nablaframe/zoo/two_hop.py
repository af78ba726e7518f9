"""Two-hop: six facts `x → y ;`, then `a ⇒`. The answer is c, where a → b and b → c. The query never shows b."""

import numpy as np

from nablaframe.model.gpt import Config
from nablaframe.model.interface import Ints
from nablaframe.randomness import Random
from nablaframe.zoo.task import Control, Recipe, Task, absent, everywhere, shuffled

ENTITIES, FACTS = 48, 6
ARROW, END, ASK = 48, 49, 50
QUERY_AT, ASK_AT, ANSWER_AT = 24, 25, 26
SUBJECTS, OBJECTS = slice(0, QUERY_AT, 4), slice(2, QUERY_AT, 4)


def lay_out(random: Random, subjects: Ints, objects: Ints) -> Ints:
    """Windows with these facts in random order. The first two facts given are the chain that is asked about."""
    order = shuffled(random, len(subjects), FACTS)
    windows = np.tile([0, ARROW, 0, END] * FACTS + [0, ASK, 0], (len(subjects), 1))
    windows[:, SUBJECTS] = np.take_along_axis(subjects, order, axis=1)
    windows[:, OBJECTS] = np.take_along_axis(objects, order, axis=1)
    windows[:, QUERY_AT], windows[:, ANSWER_AT] = subjects[:, 0], objects[:, 1]
    return windows


def sample(random: Random, count: int) -> Ints:
    entities = shuffled(random, count, ENTITIES)
    c = entities[np.arange(count), random.randint(2, ENTITIES, count)][:, None]
    others = random.randint(ENTITIES - 1, size=(count, FACTS - 2))
    return lay_out(random, entities[:, :FACTS], np.hstack([entities[:, 1:2], c, others + (others >= c)]))


def broken_chain(random: Random, count: int) -> Ints:
    """Windows that keep a → b, but have no fact about b and hold c nowhere."""
    windows = sample(random, count)
    about_b = windows[:, SUBJECTS] == intermediate(windows)[:, None]
    windows[:, OBJECTS][about_b] = absent(random, windows, ENTITIES)
    windows[:, SUBJECTS][about_b] = absent(random, windows, ENTITIES)
    windows[:, ANSWER_AT] = absent(random, windows, ENTITIES)
    return windows


def object_of(windows: Ints, subject: Ints) -> Ints:
    return np.asarray(windows[:, OBJECTS][windows[:, SUBJECTS] == subject[:, None]])


def intermediate(windows: Ints) -> Ints:
    return object_of(windows, windows[:, QUERY_AT])


TASK = Task(
    name="two-hop",
    model=Config(vocabulary=ENTITIES + 3, context=ANSWER_AT, layers=4, width=128, neurons=512),
    recipe=Recipe(steps=20_000, batch=64, warm_up=500),
    sample=sample,
    positions=(ASK_AT,),
    variables={
        "a": everywhere(lambda windows: windows[:, QUERY_AT]),
        "b": everywhere(intermediate),
        "c": everywhere(lambda windows: windows[:, ANSWER_AT]),
    },
    control=Control(positions=(ASK_AT,), sample=broken_chain),
    token_names={ARROW: "→", END: ";", ASK: "⇒"},
)
