"""One trainer for every kind of dictionary. On one processor, the same model, tokens and recipe give the same bytes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from nablaframe.dictionaries.dictionary import Dictionary, Site, fingerprint, sae
from nablaframe.dictionaries.step import Coder, Directions, Recipe, aligned
from nablaframe.errors import UserError
from nablaframe.model import Model, run_in_chunks
from nablaframe.model.interface import Floats, Ints
from nablaframe.model.places import Positions, resolve_positions
from nablaframe.randomness import stream
from nablaframe.training.progress import progress

FIRST_LOSSES = 10
DEFAULT = Recipe()

Penalty = Callable[[Sequence[Coder], Floats], None]
"""Adds to the coders' gradients, given the first one's inputs."""


@dataclass(frozen=True)
class Pool:
    """A hook point's rows, centred and at unit RMS."""

    rows: Floats
    mean: Floats
    scale: float

    @classmethod
    def of(cls, hook: str, rows: Floats) -> "Pool":
        """It takes over `rows`."""
        mean = rows.mean(0, dtype=np.float64).astype(np.float32)
        rows -= mean
        scale = float(np.sqrt(np.einsum("ij,ij->i", rows, rows).mean(dtype=np.float64) / rows.shape[1]))
        if not 0 < scale < np.inf:
            raise UserError.at(hook, "its values are all alike or not finite, so there is nothing to learn.")
        rows /= scale
        return cls(rows, mean, scale)


@dataclass(frozen=True)
class Part:
    """One dictionary of those that are trained together."""

    site: Site
    inputs: Pool
    targets: Pool
    coder: Coder


def train(
    model: Model, tokens: Ints, sites: Sequence[Site], recipe: Recipe = DEFAULT, at: Positions = None
) -> list[Dictionary]:
    """A TopK dictionary for each site, from one pass over `tokens`, at every position or only `at` some."""
    pools = gather(model, tokens, (hook for site in sites for hook in (site.reads, site.writes)), at)
    return [fit(model, [plain_part(site, pools, recipe)], recipe)[0] for site in sites]


def train_staircase(model: Model, tokens: Ints, recipe: Recipe = DEFAULT) -> list[Dictionary]:
    """An SAE after each block. They share their directions: block l has the first (l + 1) / layers of them."""
    sites = [sae(block) for block in range(model.config.layers)]
    pools = gather(model, tokens, (site.reads for site in sites))
    shared = plain_part(sites[-1], pools, recipe).coder
    coders = [
        Coder(shared.directions, shared.latents * (block + 1) // len(sites), recipe) for block in range(len(sites))
    ]
    parts = [Part(site, pools[site.reads], pools[site.reads], coder) for site, coder in zip(sites, coders, strict=True)]
    return fit(model, parts, recipe)


def gather(model: Model, tokens: Ints, hooks: Iterable[str], at: Positions = None) -> dict[str, Pool]:
    names, rows, first = sorted(set(hooks)), {}, 0
    for chunk in run_in_chunks(model, tokens, read=names, at=at):
        for hook, values in chunk.items():
            if values.ndim != 3:
                raise UserError.at(hook, "a dictionary needs one vector a position, and this hook point has heads.")
            if hook not in rows:
                rows[hook] = np.empty((*resolve_positions(at, *np.shape(tokens)).shape, values.shape[2]), np.float32)
            rows[hook][first : first + len(values)] = values
        first += len(values)
    return {hook: Pool.of(hook, values.reshape(-1, values.shape[2])) for hook, values in rows.items()}


def plain_part(site: Site, pools: dict[str, Pool], recipe: Recipe) -> Part:
    inputs, targets = pools[site.reads], pools[site.writes]
    width, latents = len(inputs.mean), recipe.expansion * len(inputs.mean)
    if len(targets.mean) != width:
        raise UserError.at(site, f"it reads {width} values and writes {len(targets.mean)}; they must be as many.")
    return Part(
        site, inputs, targets, Coder(Directions(stream("dictionary", recipe.seed), latents, width), latents, recipe)
    )


def fit(model: Model, parts: Sequence[Part], recipe: Recipe, penalty: Penalty | None = None) -> list[Dictionary]:
    random, coders = stream("dictionary rows", recipe.seed), [part.coder for part in parts]
    learners: list[Coder | Directions] = [*coders, *dict.fromkeys(coder.directions for coder in coders)]
    pools = {id(pool): pool for part in parts for pool in (part.inputs, part.targets)}
    batches = {key: aligned(recipe.rows, len(pool.mean)) for key, pool in pools.items()}
    first_losses = []
    with progress(parts[-1].site.writes, recipe.steps) as report:
        for step in range(recipe.steps):
            drawn = random.randint(len(parts[0].inputs.rows), size=recipe.rows)
            for key, pool in pools.items():
                pool.rows.take(drawn, 0, batches[key], mode="clip")  # The default mode copies once more.
            losses = [part.coder.add_gradient(batches[id(part.inputs)], batches[id(part.targets)]) for part in parts]
            if not np.isfinite(losses).all():
                raise UserError.at(parts[-1].site, f"the loss diverged at step {step + 1}.", "Lower the recipe's rate.")
            if penalty:
                penalty(coders, batches[id(parts[0].inputs)])
            for learner in learners:
                learner.update(recipe.rate_at(step), step)
            if step < FIRST_LOSSES:
                first_losses.append(losses)
            report(step + 1, losses[-1])
    return [_finish(model, part, recipe, first) for part, *first in zip(parts, *first_losses, strict=True)]


def _finish(model: Model, part: Part, recipe: Recipe, first_losses: list[float]) -> Dictionary:
    """Rounded as it is stored, so that a saved dictionary measures as this one does."""
    coder, inputs, targets = part.coder, part.inputs, part.targets
    encoder = _rounded(coder.directions.encoder.value[: coder.latents].T * (targets.scale / inputs.scale))
    return Dictionary(
        part.site,
        encoder,
        _rounded(coder.encoder_bias.value * targets.scale - inputs.mean @ encoder),
        _rounded(coder.directions.decoder.value[: coder.latents]),
        _rounded(coder.decoder_bias.value * targets.scale + targets.mean),
        k=recipe.k,
        fingerprint=fingerprint(model, part.site.writes),
        training={"recipe": asdict(recipe), "pool": len(inputs.rows), "first_losses": first_losses},
    )


def _rounded(array: Floats) -> Floats:
    """To float16, unless the values are too large or too small for it."""
    fits = 1e-3 < np.abs(array).max() < np.finfo(np.float16).max
    return array.astype(np.float16 if fits else np.float32).astype(np.float32, order="C")
