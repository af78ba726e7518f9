"""The twin check's swaps through two SAEs, in place of class means."""

from collections.abc import Sequence

from nablaframe import dictionaries
from nablaframe.checks.text import Text
from nablaframe.checks.variables import LABEL, Variable
from nablaframe.dictionaries import Dictionary, Recipe, Site
from nablaframe.meters.ablation import Variance
from nablaframe.meters.edges import Experiment, answer_edge, latent_edge, latent_swap
from nablaframe.meters.naming import name_units
from nablaframe.model import Model, run_in_chunks

POOL_ROWS, FVU_ROWS = 2**16, 2**12
POOR = 0.4  # An FVU. Ours stay under 0.2 even on a twin.


def train_saes(model: Model, text: Text, hooks: Sequence[str], steps: int) -> list[Dictionary]:
    tokens = text.windows["fit"][: -(-POOL_ROWS // text.length), :-1]
    sites = [Site(hook, hook) for hook in hooks]
    return dictionaries.train(model, tokens, sites, Recipe.short(steps), at=range(text.first, tokens.shape[1]))


def unexplained(model: Model, text: Text, sae: Dictionary) -> float:
    """Its FVU on held-out text. A start token's activations are so large that they would hide any error."""
    tokens, variance, site = text.windows["score"][: -(-FVU_ROWS // text.length), :-1], Variance(), sae.site
    for part in run_in_chunks(model, tokens, read=[site.reads, site.writes], at=range(text.first, tokens.shape[1])):
        variance.add(part[site.writes], sae.decode(sae.encode(part[site.reads])))
    return variance.unexplained


def latent_experiment(model: Model, saes: Sequence[Dictionary], variable: Variable, to_answer: bool) -> Experiment:
    """Swaps the first SAE's latents for the variable, and reads the second's, or the answer."""
    upstream, to = (naming.sets(LABEL) for naming in name_units(model, variable.samples, saes))
    if to_answer:
        return answer_edge(variable.swaps, *latent_swap(model, upstream, variable.swaps))
    return latent_edge(model, upstream, to, variable.swaps, "value", len(variable.swaps.tokens))
