"""A model's weights as named arrays: drawn from a seed, taken apart, put together and hashed."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nablaframe.model.dial import Dial
from nablaframe.model.gpt import GPT, MLP, Attention, Block, Config, LayerNorm, Linear
from nablaframe.model.parts import BilinearMLP, ElementwiseNorm, NoNorm
from nablaframe.model.sparsity import prune
from nablaframe.randomness import stream

TWIN_OFFSET = 100
EMBEDDING_DEVIATIONS = {"wte.weight": 0.02, "wpe.weight": 0.01}


def assemble(config: Config, tensor: Callable[[str, tuple[int, ...]], ArrayLike]) -> GPT:
    """The model whose tensors are `tensor(name, shape)`, by Hugging Face's names without `transformer.`."""

    def get(name: str, *shape: int) -> jax.Array:
        return jnp.asarray(tensor(name, shape), jnp.float32)

    def linear(name: str, inputs: int, outputs: int) -> Linear:
        return Linear(get(f"{name}.weight", inputs, outputs), get(f"{name}.bias", outputs))

    def norm(name: str) -> Any:
        if dial.norm == "none":
            return NoNorm()
        affine = get(f"{name}.weight", width), get(f"{name}.bias", width)
        if dial.norm == "element-wise":
            return ElementwiseNorm(*affine, get(f"{name}.slope", width))
        return LayerNorm(*affine, config.epsilon)

    def mlp(name: str) -> Any:
        into, out = linear(f"{name}.c_fc", width, config.neurons), linear(f"{name}.c_proj", config.neurons, width)
        if dial.mlp == "bilinear":
            return BilinearMLP(into, linear(f"{name}.c_gate", width, config.neurons), out)
        return MLP(into, out)

    def block(name: str) -> Block:
        attention = linear(f"{name}.attn.c_attn", width, 3 * width), linear(f"{name}.attn.c_proj", width, width)
        return Block(
            norm(f"{name}.ln_1"), Attention(*attention, config.heads), norm(f"{name}.ln_2"), mlp(f"{name}.mlp")
        )

    width, dial = config.width, Dial.of(config)
    return GPT(
        get("wte.weight", config.vocabulary, width),
        get("wpe.weight", config.context, width),
        tuple(block(f"h.{index}") for index in range(config.layers)),
        norm("ln_f"),
        config,
    )


def initialize(config: Config, *, seed: int) -> GPT:
    """Matrices are normal, cut at three deviations, with deviation 1/√fan-in and no scaling by depth."""
    scale = Dial.of(config).scale

    def draw(name: str, shape: tuple[int, ...]) -> ArrayLike:
        if len(shape) == 1:
            return np.full(shape, float(not name.endswith(".bias")))
        random = stream("weights", seed, name)
        values = random.standard_normal(shape)
        while (outside := np.abs(values) > 3).any():
            values[outside] = random.standard_normal(outside.sum())
        return np.asarray(values * EMBEDDING_DEVIATIONS.get(name, scale * shape[0] ** -0.5))

    return assemble(config, draw)


def twin(config: Config, *, seed: int) -> GPT:
    """The random-weights twin of the model trained from `seed`. It is as sparse as that model ends."""
    return prune(initialize(config, seed=TWIN_OFFSET + seed))


def named_arrays(tree: object) -> dict[str, NDArray[Any]]:
    """A tree's leaves by dotted path. A model's paths are those that `assemble` asks for."""
    arrays = {}
    for path, leaf in jax.tree.leaves_with_path(tree):
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        arrays[f"{name}.weight" if name.endswith(("wte", "wpe")) else name] = np.asarray(leaf, order="C")
    return arrays


def hash_arrays(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}\n".encode() + array.tobytes())
    return digest.hexdigest()


def weights_hash(model: GPT) -> str:
    return hash_arrays(named_arrays(model))
