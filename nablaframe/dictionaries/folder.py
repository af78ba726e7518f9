"""SAELens folders: `cfg.json` beside `sae_weights.safetensors`."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from nablaframe.dictionaries.dictionary import Dictionary, Site
from nablaframe.errors import Finding, UserError
from nablaframe.files import write_atomic
from nablaframe.model import Model
from nablaframe.model.interface import Floats
from nablaframe.model.storage import json_bytes, read_arrays, read_object, unsupported

FORMAT = 1
CONFIG, WEIGHTS = "cfg.json", "sae_weights.safetensors"
# The keys that change what a dictionary computes, with the values that we implement. The first is the default.
SUPPORTED: dict[str, tuple[object, ...]] = {
    "architecture": ("standard", "topk", "jumprelu", "transcoder", "topk_transcoder", "jumprelu_transcoder"),
    "normalize_activations": ("none", None, False),
    "reshape_activations": ("none",),
    "finetuning_scaling_factor": (False,),
    "activation_fn_str": ("relu",),
    "activation_fn": ("relu",),
    "hook_head_index": (None,),
}


def folder_files(dictionary: Dictionary) -> dict[str, bytes]:
    """Weights are stored in float16 where that loses nothing, as with every dictionary that `train` returns."""
    site, autoencoder = dictionary.site, dictionary.site.reads == dictionary.site.writes
    tensors = {
        "W_enc": dictionary.encoder,
        "b_enc": dictionary.encoder_bias,
        "W_dec": dictionary.decoder,
        "b_dec": dictionary.decoder_bias,
        **({} if dictionary.threshold is None else {"threshold": dictionary.threshold}),
    }
    rule = "topk" if dictionary.k else "jumprelu" if "threshold" in tensors else ""
    config = {
        "architecture": (rule or "standard") if autoencoder else f"{rule}_transcoder".lstrip("_"),
        "d_in": len(dictionary.encoder),
        "d_sae": len(dictionary.decoder),
        **({} if autoencoder else {"d_out": len(dictionary.decoder_bias)}),
        **({"k": dictionary.k} if dictionary.k else {}),
        "dtype": "float32",
        "apply_b_dec_to_input": False,
        "normalize_activations": "none",
        "metadata": {
            "sae_lens_version": "6.0.0",  # The layout that this follows.
            "hook_name": site.reads,
            "hook_name_out": site.writes,
            "prepend_bos": False,
            "nablaframe": {"format": FORMAT, "fingerprint": dictionary.fingerprint, "training": dictionary.training},
        },
    }
    weights = safetensors.numpy.save({name: _narrowest(array) for name, array in tensors.items()})
    return {CONFIG: json_bytes(config), WEIGHTS: weights}


def _narrowest(array: Floats) -> Floats:
    with np.errstate(over="ignore"):
        half = array.astype(np.float16, order="C")
    return half if np.array_equal(half, array) else np.ascontiguousarray(array)


def save(dictionary: Dictionary, folder: Path | str) -> None:
    for name, data in folder_files(dictionary).items():
        write_atomic(Path(folder, name), data)


def load(folder: Path | str, model: Model, site: Site | None = None) -> Dictionary:
    """The dictionary in a folder that we or SAELens wrote. It is refused if it isn't for this model and site."""
    config = _read_config(Path(folder, CONFIG))
    arrays = _read_weights(Path(folder, WEIGHTS), config)
    encoder, bias, decoder = arrays["W_enc"], arrays["b_enc"], arrays["W_dec"]
    if config.get("apply_b_dec_to_input", True):
        bias = bias - arrays["b_dec"] @ encoder
    if config.get("rescale_acts_by_decoder_norm"):
        norms = np.linalg.norm(decoder, axis=1)
        encoder, bias, decoder = encoder * norms, bias * norms, decoder / np.where(norms, norms, 1)[:, None]
    ours = config.get("nablaframe", {})
    dictionary = Dictionary(
        Site(config["hook_name"], config.get("hook_name_out") or config["hook_name"]),
        encoder,
        bias,
        decoder,
        arrays["b_dec"],
        k=config["k"] if config["architecture"].startswith("topk") else None,
        threshold=arrays.get("threshold"),
        fingerprint=tuple(ours.get("fingerprint", ())),
        training=ours.get("training", {}),
    )
    try:
        dictionary.check(model, site)
    except UserError as error:
        raise UserError.at(folder, str(error)) from error
    return dictionary


def _read_config(path: Path) -> dict[str, Any]:
    """With its metadata at the top, where SAELens kept them before version 6."""
    if not path.is_file():
        raise UserError.at(path, "no such file.", f"Give a folder that holds {CONFIG} and {WEIGHTS}.")
    given = read_object(path)
    if not isinstance(metadata := given.get("metadata") or {}, dict):
        raise UserError.at(f"{path}: metadata", "it should be a JSON object.")
    config = {"architecture": "standard", **metadata, **given}
    findings = unsupported(path, config, SUPPORTED)
    kind = str(config["architecture"])
    needed: dict[str, type] = {"d_in": int, "d_sae": int, "hook_name": str}
    needed |= ({"k": int} if "topk" in kind else {}) | ({"hook_name_out": str} if "transcoder" in kind else {})
    findings += [
        Finding(f"{path}: {key}", f"it should be {'a whole number above 0' if wanted is int else 'a hook point'}.")
        for key, wanted in needed.items()
        if not isinstance(config.get(key), wanted) or (wanted is int and config[key] < 1)
    ]
    if config.get("nablaframe", {}).get("format", FORMAT) != FORMAT:
        findings.append(Finding(str(path), "a later version of Nablaframe wrote it.", "Upgrade Nablaframe."))
    if findings:
        raise UserError(*findings)
    return config


def _read_weights(path: Path, config: dict[str, Any]) -> dict[str, Floats]:
    inputs, latents, outputs = config["d_in"], config["d_sae"], config.get("d_out", config["d_in"])
    shapes = {"W_enc": (inputs, latents), "b_enc": (latents,), "W_dec": (latents, outputs), "b_dec": (outputs,)}
    if config["architecture"].startswith("jumprelu"):
        shapes["threshold"] = (latents,)
    arrays = {name: array.astype(np.float32) for name, array in read_arrays(path).items()}
    if (found := {name: array.shape for name, array in arrays.items()}) != shapes:
        raise UserError.at(path, f"it holds {found}, where its configuration calls for {shapes}.")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise UserError.at(path, "some of its weights are not finite.")
    return arrays
