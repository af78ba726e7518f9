"""Text: predict the next word of any text file. Nothing is planted, so what is measured on it is only recorded."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nablaframe.model.gpt import Config
from nablaframe.model.interface import Ints
from nablaframe.randomness import Random
from nablaframe.zoo.corpus import read_corpus
from nablaframe.zoo.task import Recipe, Task
from nablaframe.zoo.words import tokenizer_files

REFERENCE_MODEL = Config(vocabulary=4096, context=256, layers=4, width=256, neurons=1024)
REFERENCE_RECIPE = Recipe(steps=12_208, batch=32, warm_up=500)


def text_task(path: Path | str, model: Config = REFERENCE_MODEL, recipe: Recipe = REFERENCE_RECIPE) -> Task:
    """The vocabulary shrinks if the text has fewer distinct words. The file's name is no part of the task."""
    window = model.context + 1
    corpus = read_corpus(Path(path), model.vocabulary, window)
    names = {token: piece for piece, token in corpus.tokenizer.get_vocab().items()}

    def sample(random: Random, count: int) -> Ints:
        starts = random.randint(len(corpus.training) - model.context, size=count, dtype=np.int64)
        return np.asarray(corpus.training[starts[:, None] + np.arange(window)], np.int32)

    return Task(
        name="text",
        model=replace(model, vocabulary=len(names)),
        recipe=recipe,
        sample=sample,
        positions=tuple(range(model.context)),
        held_out=lambda: corpus.held_out,
        token_names=names,
        source={"text": corpus.sha256},
        files=tokenizer_files(corpus.tokenizer, model.context),
    )
