"""Training steps: the state, the optimizer, and the compiled loop that advances them."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Int

from nablaframe.errors import UserError
from nablaframe.model.gpt import GPT
from nablaframe.model.interface import Floats
from nablaframe.model.sparsity import prune
from nablaframe.model.weights import hash_arrays, initialize, named_arrays
from nablaframe.training.gradient import loss_and_gradient
from nablaframe.training.workers import require_one_thread
from nablaframe.zoo import Recipe, Task

TRAINER_VERSION = 1  # Raise it with any change to the arithmetic of a step: hashes compare only within a version.
STEPS_PER_CALL = 125  # Each call faults in its scratch memory afresh, which costs a third of a two-hop step.
TOKENS_PER_CALL = 2**18  # A call can't be interrupted and shows no progress, so large batches get fewer steps.
DIVERGED = 10  # A loss this many times that of a uniform guess.


@final
class State(eqx.Module):
    model: GPT
    optimizer: Any
    step: Int[Array, ""]

    @classmethod
    def initial(cls, task: Task, seed: int) -> "State":
        model = initialize(task.model, seed=seed)
        return cls(model, _optimizer(task.recipe).init(model), jnp.zeros((), jnp.int32))

    def hash(self) -> str:
        return hash_arrays(named_arrays(self))


def advance(task: Task, seed: int, state: State, until: int) -> Iterator[tuple[State, Floats]]:
    """Train to step `until`, yielding the state and the latest losses every few steps."""
    require_one_thread()
    most = min(STEPS_PER_CALL, max(1, TOKENS_PER_CALL // (task.recipe.batch * (task.model.context + 1))))
    for start in range(int(state.step), until, most):
        count = min(most, until - start)
        batches = np.stack([task.batch(seed, start + offset) for offset in range(count)])
        # One compiled loop takes any count, so the bits don't depend on where a run was stopped.
        state, padded = _compiled(task.recipe)(state, np.resize(batches, (most, *batches.shape[1:])), count)
        losses = np.asarray(padded)[:count]
        if not (sane := losses <= DIVERGED * math.log(task.model.vocabulary)).all():
            raise UserError.at(
                f"{task.name}, seed {seed}",
                f"the loss diverged at step {start + int(sane.argmin()) + 1}, to {losses[sane.argmin()]:.3g}.",
                "Earlier checkpoints are kept. Lower the recipe's peak_rate, and train into a new folder.",
            )
        yield state, losses


def skip(state: State, until: int) -> State:
    """Move the clock to `until` and take no step, so that later batches meet the learning rate that they always had."""
    step = jnp.asarray(until, jnp.int32)

    def is_clock(part: object) -> bool:
        return isinstance(part, optax.ScaleByScheduleState)

    # Adam's own count stays: it corrects the moments for the number of gradients that they have seen.
    moved = jax.tree.map(
        lambda part: optax.ScaleByScheduleState(step) if is_clock(part) else part, state.optimizer, is_leaf=is_clock
    )
    return State(state.model, moved, step)


def _optimizer(recipe: Recipe) -> optax.GradientTransformation:
    rate = optax.warmup_cosine_decay_schedule(0.0, recipe.peak_rate, recipe.warm_up, recipe.steps, recipe.final_rate)
    matrices = functools.partial(jax.tree.map, lambda leaf: leaf.ndim == 2)
    adamw = optax.adamw(rate, b1=0.9, b2=0.95, weight_decay=recipe.weight_decay, mask=matrices)
    return optax.chain(optax.clip_by_global_norm(1.0), adamw)


@functools.cache
def _compiled(recipe: Recipe) -> Callable[..., tuple[State, Array]]:
    optimizer = _optimizer(recipe)

    def steps(state: State, batches: Int[Array, "step window position"], count: int) -> tuple[State, Array]:
        def step(index: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
            state, losses = carried
            loss, gradient = loss_and_gradient(state.model, batches[index])
            updates, moments = optimizer.update(gradient, state.optimizer, state.model)
            model = prune(optax.apply_updates(state.model, updates), (state.step + 1) / recipe.steps)
            return State(model, moments, state.step + 1), losses.at[index].set(loss)

        done: tuple[State, Array] = jax.lax.fori_loop(0, count, step, (state, jnp.zeros(len(batches))))
        return done

    return jax.jit(steps, compiler_options={"xla_cpu_prefer_vector_width": 512})
