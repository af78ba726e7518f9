"""Opening a model by name, on the back end that suits it, with its tokenizer and its random-weights twin."""

import gc
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.folder import hash_file
from nablaframe.model.download import locate
from nablaframe.model.folder import DIAL_TYPE, load_weights, read_config
from nablaframe.model.gpt import GPT, Config
from nablaframe.model.interface import Floats, Model, Sizes
from nablaframe.model.storage import read_object
from nablaframe.model.tokenizer import Tokenizer, read_tokenizer, tokenizer_files
from nablaframe.model.weights import TWIN_OFFSET, assemble, twin
from nablaframe.randomness import stream

OURS = ("gpt2", DIAL_TYPE)
_YOURSELF = "If you trust it, load it in transformers and pass it to `nablaframe.model.wrap`."
REFUSED_KEYS = {
    "auto_map": ("the model comes with code of its own, which is never run.", _YOURSELF),
    "quantization_config": ("quantized weights are not supported.", "Name the model that it was made from."),
    "transformers_weights": ("weights under another name are not supported.", "Save it again with `save_pretrained`."),
}
RUN_INITIALIZATION = (
    "The trainer's: matrices are normal with deviation 1/√fan-in, and the token and position embeddings with "
    "0.02 and 0.01, all cut at three deviations."
)


@dataclass(frozen=True)
class Identity:
    """What was really used. It holds no path."""

    name: str
    revision: str | None
    """What was asked for."""
    commit: str | None
    sha256: dict[str, str]
    architecture: str
    backend: Literal["jax", "transformer-lens"]
    initialization: str
    """How the twin's weights are drawn."""


@dataclass(frozen=True)
class Source:
    """It keeps no weights, so that the twin can take the model's place in memory."""

    identity: Identity
    config: Sizes
    folder: Path
    tokenizer: Tokenizer | None
    model: Callable[[], Model]
    """Loads it anew, in float32."""
    _twin: Callable[..., Model]

    def twin(self, seed: int = 0) -> Model:
        gc.collect()  # A PyTorch model's parts refer to one another, so dropping it does not free it.
        return self._twin(seed=seed)


def open_model(name: str | Path, revision: str | None = None, device: str = "cpu") -> Source:
    """A Hugging Face name, a folder or a run. GPT-2 runs on our JAX model, and all else through TransformerLens."""
    found = locate(name, revision)
    path = found.folder / "config.json"
    given = read_object(path)
    if refused := [Finding(f"{path}: {key}", *REFUSED_KEYS[key]) for key in REFUSED_KEYS if given.get(key)]:
        raise UserError(*refused)
    architecture = str(given.get("model_type", "gpt2"))
    backend: Literal["jax", "transformer-lens"] = "jax" if architecture in OURS else "transformer-lens"
    sizes: Sizes
    model: Callable[[], Model]
    random: Callable[..., Model]
    if backend == "jax":
        sizes, place = read_config(path), jax_device(device)
        weights = found.weights()
        model = partial(_on, place, load_weights, sizes, *weights)
        if (found.folder / "run.json").is_file() or architecture == DIAL_TYPE:
            random, scheme = partial(_on, place, twin, sizes), RUN_INITIALIZATION
        else:
            deviation = given.get("initializer_range", 0.02)
            if not isinstance(deviation, int | float) or not deviation > 0:
                raise UserError.at(f"{path}: initializer_range", f"{deviation!r} is not a positive number.")
            random, scheme = partial(_on, place, _gpt2_twin, sizes, deviation), _gpt2_scheme(sizes, deviation)
    else:
        require_torch(f"{found.name} is a {architecture} model, which")
        from nablaframe.model import pretrained

        config = pretrained.read_config(path, device)
        sizes, scheme, weights = pretrained.sizes(config), pretrained.scheme(config), found.weights()
        model = partial(pretrained.load, found.folder, config, device)
        random = partial(pretrained.twin, config, device)
    words = tokenizer_files(found.folder, architecture)
    tokenizer = read_tokenizer(words, given, sizes.vocabulary) if words else None
    hashes = {file.name: hash_file(file)[1] for file in (path, *weights, *words)}
    identity = Identity(found.name, revision, found.commit, hashes, architecture, backend, scheme)
    return Source(identity, sizes, found.folder, tokenizer, model, random)


def wrap(model: Any) -> Model:
    """A live `TransformerBridge` or transformers model, behind our interface. It is left as it was."""
    if not any(kind.__module__.startswith("torch.") for kind in type(model).__mro__):
        if not hasattr(model, "hook_points"):
            remedy = "Give a TransformerBridge or a transformers model, or open a name with `open_model`."
            raise UserError.at(type(model).__name__, "it is not a model.", remedy)
        ours: Model = model
        return ours
    require_torch("A PyTorch model")
    from nablaframe.model.pretrained import wrap_live

    return wrap_live(model)


def require_torch(subject: str) -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "transformer_lens"))):
        raise UserError.at("", f"{subject} needs TransformerLens.", "Install it: pip install 'nablaframe[torch]'")


def jax_device(name: str) -> Any:
    """By platform and number, such as `cpu`, `gpu` or `cuda:1`."""
    platform, _, number = name.partition(":")
    try:
        return jax.devices(platform)[int(number or 0)]
    except (RuntimeError, IndexError, ValueError) as error:
        known = ", ".join(dict.fromkeys(f"{d.platform}:{d.id}" for d in [*jax.devices("cpu"), *jax.devices()]))
        remedy = f"It has {known}. An accelerator needs JAX's plugin for it, such as pip install 'jax[cuda13]'."
        raise UserError.at(name, "JAX has no such device.", remedy) from error


def _on(device: Any, make: Callable[..., GPT], *arguments: Any, **keywords: Any) -> GPT:
    with jax.default_device(device):
        model: GPT = jax.device_put(make(*arguments, **keywords), device)
    return model


def _gpt2_twin(config: Config, deviation: float, *, seed: int) -> GPT:
    def draw(name: str, shape: tuple[int, ...]) -> Floats:
        if len(shape) == 1:
            return np.full(shape, float(name.endswith(".weight")))
        values = stream("weights", TWIN_OFFSET + seed, name).standard_normal(shape).astype(np.float32)
        values *= deviation * ((2 * config.layers) ** -0.5 if name.endswith("c_proj.weight") else 1)
        return values

    return assemble(config, draw)


def _gpt2_scheme(config: Config, deviation: float) -> str:
    return (
        f"GPT-2's, as in transformers: normal with deviation {deviation:.2g}, and "
        f"{deviation * (2 * config.layers) ** -0.5:.2g} for the matrices that write to the residual."
    )
