"""Hugging Face GPT-2 folders: `config.json` beside `model.safetensors`."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nablaframe.errors import Finding, UserError
from nablaframe.files import write_atomic
from nablaframe.model.dial import Dial, config_from_json, require_plain
from nablaframe.model.gpt import GPT, Config
from nablaframe.model.storage import json_bytes, read_arrays, read_object, unsupported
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
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
# A Dial's weights go by another name, so that no GPT-2 loader finds them.
DIAL_TYPE, DIAL_WEIGHTS = "nablaframe-dial", "dial.safetensors"
SHARD = re.compile(r"[\w.-]+\.safetensors")
MASK_BUFFER = re.compile(r"h\.\d+\.attn\.(masked_)?bias")


def folder_files(model: GPT) -> dict[str, bytes]:
    require_plain(model.config, "a GPT-2 folder")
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
        WEIGHTS: safetensors.numpy.save(tensors, {"format": "pt"}),
    }


def _dial_files(model: GPT) -> dict[str, bytes]:
    config = {"model_type": DIAL_TYPE, "dial": asdict(model.config)}
    return {"config.json": json_bytes(config), DIAL_WEIGHTS: safetensors.numpy.save(named_arrays(model))}


def save(model: GPT, folder: Path | str) -> None:
    for name, data in (_dial_files if isinstance(model.config, Dial) else folder_files)(model).items():
        write_atomic(Path(folder, name), data)


def load(folder: Path | str) -> GPT:
    """The model in a GPT-2 folder, in float32."""
    return load_weights(read_config(Path(folder, "config.json")), *weight_files(Path(folder)))


def weight_files(folder: Path) -> list[Path]:
    """`model.safetensors`, or the index of a checkpoint in shards, followed by the shards."""
    if read_object(folder / "config.json").get("model_type") == DIAL_TYPE:
        return [folder / DIAL_WEIGHTS]
    if (folder / WEIGHTS).exists() or not (folder / INDEX).exists():
        return [folder / WEIGHTS]
    shards = read_object(folder / INDEX).get("weight_map")
    if not isinstance(shards, dict) or not all(SHARD.fullmatch(str(name)) for name in shards.values()):
        raise UserError.at(folder / INDEX, "its weight_map should name .safetensors files in the same folder.")
    return [folder / INDEX, *(folder / name for name in sorted(set(shards.values())))]


def load_weights(config: Config, path: Path, *shards: Path) -> GPT:
    files = map(read_arrays, shards or [path])
    stored = {name.removeprefix("transformer."): array for file in files for name, array in file.items()}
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


def read_config(path: Path) -> Config:
    given = read_object(path)
    if given.get("model_type") == DIAL_TYPE:
        return config_from_json(given.get("dial"), path)
    findings = unsupported(path, given, SUPPORTED)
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
