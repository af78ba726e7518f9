"""Hugging Face GPT-2 folders: `config.json` beside `model.safetensors`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nablaframe.errors import Finding, UserError
from nablaframe.files import write_atomic
from nablaframe.model.gpt import GPT, Config
from nablaframe.model.storage import json_bytes, read_arrays, read_object
from nablaframe.model.weights import assemble, named_arrays

# Each size's key, and the default that `GPT2Config` gives it.
SIZES = {
    "vocabulary": ("vocab_size", 50257),
    "context": ("n_positions", 1024),
    "layers": ("n_layer", 12),
    "width": ("n_embd", 768),
    "heads": ("n_head", 12),
}
# The keys that change what GPT-2 computes, with the values that we implement. The first is the default.
SUPPORTED: Mapping[str, tuple[object, ...]] = {
    "model_type": ("gpt2",),
    "activation_function": ("gelu_new", "gelu_pytorch_tanh", "gelu_fast"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "add_cross_attention": (False,),
    "tie_word_embeddings": (True,),
    "pruned_heads": ({},),
    "quantization_config": (None,),
    "auto_map": (None,),
}
MASK_BUFFER = re.compile(r"h\.\d+\.attn\.(masked_)?bias")


def folder_files(model: GPT) -> dict[str, bytes]:
    config = {
        "architectures": ["GPT2LMHeadModel"],
        **{key: values[0] for key, values in SUPPORTED.items() if values[0] not in (None, {})},
        **{key: getattr(model.config, size) for size, (key, _) in SIZES.items()},
        "n_inner": model.config.neurons,
        "layer_norm_epsilon": model.config.epsilon,
        **dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0),
        **dict.fromkeys(["bos_token_id", "eos_token_id"]),
    }
    tensors = {f"transformer.{name}": array for name, array in named_arrays(model).items()}
    return {
        "config.json": json_bytes(config),
        "model.safetensors": safetensors.numpy.save(tensors, {"format": "pt"}),
    }


def save(model: GPT, folder: Path | str) -> None:
    for name, data in folder_files(model).items():
        write_atomic(Path(folder, name), data)


def load(folder: Path | str) -> GPT:
    """The model in a GPT-2 folder, in float32."""
    return load_weights(_read_config(Path(folder, "config.json")), Path(folder, "model.safetensors"))


def load_weights(config: Config, path: Path) -> GPT:
    stored = {name.removeprefix("transformer."): array for name, array in read_arrays(path).items()}
    if "lm_head.weight" in stored:
        head = stored.pop("lm_head.weight")
        if not np.array_equal(head, stored.setdefault("wte.weight", head)):
            raise UserError.at(path, "lm_head.weight differs from the embedding. Only a tied one is supported.")

    def take(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        if name not in stored or stored[name].shape != shape:
            raise UserError.at(path, f"its configuration calls for a tensor {name} of shape {shape}, which it lacks.")
        return stored.pop(name)

    model = assemble(config, take)
    if unused := [name for name in stored if not MASK_BUFFER.fullmatch(name)]:
        raise UserError.at(path, f"its configuration has no place for {', '.join(sorted(unused)[:5])}.")
    return model


def _read_config(path: Path) -> Config:
    given = read_object(path)
    findings = [
        Finding(f"{path}: {key}", f"{given[key]!r} is not supported.", f"Only {' or '.join(map(repr, values))} is.")
        for key, values in SUPPORTED.items()
        if given.get(key, values[0]) not in values
    ]
    sizes = {size: given.get(key, default) for size, (key, default) in SIZES.items()}
    findings += [
        Finding(f"{path}: {SIZES[size][0]}", f"{value!r} is not a whole number.")
        for size, value in sizes.items()
        if not isinstance(value, int)
    ]
    if findings:
        raise UserError(*findings)
    neurons = given.get("n_inner") or 4 * sizes["width"]
    return Config(**sizes, neurons=neurons, epsilon=given.get("layer_norm_epsilon", 1e-5))
