"""What the views show of one window. figures/readings.js computes the same tensors, under the same names."""

from collections.abc import Sequence

import numpy as np

from nablaframe.meters.attribution import attribute
from nablaframe.meters.behaviour import log_probabilities
from nablaframe.meters.lenses import lens
from nablaframe.meters.opening import open_up
from nablaframe.model import GPT, run
from nablaframe.model.interface import Floats, Ints, neurons_of, residual_after
from nablaframe.training.tracing import usual_hooks
from nablaframe.viewer.subject import Subject, Tensors

OPENED_INPUTS = 12


def probabilities(logits: Floats) -> Floats:
    return np.exp(log_probabilities(logits)).astype(np.float32)


def glance(model: GPT, window: Sequence[int], position: int) -> Tensors:
    """All that the timeline keeps of a checkpoint: where one position attends, and what it predicts."""
    found = run(model, [window[:-1]], read=usual_hooks(model.config.layers), at=position)
    prediction = probabilities(found.pop("logits")[0, 0])
    return {"probabilities": prediction, **{hook: pattern[0] for hook, pattern in found.items()}}


def readings(subject: Subject, window: Sequence[int], position: int) -> Tensors:
    """Patterns and logits cover the window. The rest are at `position`."""
    model, tokens, blocks = subject.model, np.array([window[:-1]]), range(subject.model.config.layers)
    found = {hook: value[0] for hook, value in run(model, tokens, read=usual_hooks(len(blocks))).items()}
    rows = run(model, tokens, read=[*map(neurons_of, blocks), *map(residual_after, blocks)], at=position)
    parts = attribute(model, tokens, [position], np.array([[window[position + 1]]])).parts
    codes = {block: sae.encode(rows[residual_after(block)][0, 0]) for block, sae in subject.saes.items()}
    return {
        **found,
        "probabilities": probabilities(found["logits"][position]),
        "logit_lens": probabilities(lens(model, tokens, [position])[:, 0, 0]),
        "j_lens": probabilities(lens(model, tokens, [position], subject.maps)[:, 0, 0]),
        "attribution": np.array([part[0, 0] for part in parts.values()], np.float32),
        **{neurons_of(block): rows[neurons_of(block)][0, 0] for block in blocks},
        **{f"{residual_after(block)}.hook_sae_acts_post": code for block, code in codes.items()},
        **(_opened(subject, tokens, position, codes[max(codes)]) if len(codes) > 1 else {}),
    }


def _opened(subject: Subject, tokens: Ints, position: int, codes: Floats) -> Tensors:
    """The last SAE's leading latent, into those of the SAE before. One that is always on leads by activation alone."""
    *_, before, last = sorted(subject.saes)
    upstream, to, naming = subject.saes[before], subject.saes[last], subject.namings.get(f"latents.{last}")
    latent = np.array([(codes * (naming.score if naming else 1)).argmax()])
    shares = open_up(subject.model, tokens, upstream, to, np.array([position]), latent).attributions[0]
    inputs = np.argwhere(shares)
    inputs = inputs[np.argsort(-shares[*inputs.T], kind="stable")[:OPENED_INPUTS]]
    return {
        "opened.latent": latent.astype(np.int32),
        "opened.inputs": inputs.astype(np.int32),
        "opened.shares": shares[*inputs.T].astype(np.float32),
    }
