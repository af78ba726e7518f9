"""What a model must offer for the meters and checks to run on it."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Shapes = Mapping[str, tuple[int, ...]]
Value = TypeVar("Value")


class Hook(Protocol):
    """Called with each hook point's name and value. The model goes on with what it returns.

    A hook that has an attribute `points` needs only those, and a model may skip the others.
    """

    def __call__(self, name: str, value: Value, /) -> Value: ...


class Sizes(Protocol):
    @property
    def vocabulary(self) -> int: ...
    @property
    def context(self) -> int: ...
    @property
    def layers(self) -> int: ...


class Model(Protocol):
    """A hook receives something that `numpy.asarray` reads, and may return a NumPy array in its place."""

    @property
    def config(self) -> Sizes: ...

    def hook_points(self, length: int) -> Shapes:
        """Each hook point's shape for one window of `length` tokens, in the order of computation."""

    def __call__(self, tokens: Any, hook: Hook, /) -> Any: ...


def resumption(model: Model) -> Callable[[Any, int, Hook], Any] | None:
    """`resume(x, block, hook)`, the logits given the residual that enters a block, if the model can start there."""
    return getattr(model, "resume", None)


def no_hook(name: str, value: Value) -> Value:
    return value


def within(hook: Hook, scope: str) -> Callable[[str, Value], Value]:
    return lambda name, value: hook(f"{scope}.{name}", value)


def residual_after(block: int) -> str:
    return f"blocks.{block}.hook_resid_post"


def neurons_of(block: int) -> str:
    return f"blocks.{block}.mlp.hook_post"


def mlp_output(block: int) -> str:
    return f"blocks.{block}.hook_mlp_out"


def attention_output(block: int) -> str:
    return f"blocks.{block}.hook_attn_out"
