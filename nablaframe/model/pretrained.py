"""Causal language models from transformers: loaded, drawn at random or borrowed, and put behind TransformerLens."""

import copy
import itertools
from pathlib import Path
from typing import Any

import torch
import transformers
from transformer_lens.model_bridge import TransformerBridge
from transformer_lens.model_bridge.generalized_components.base import GeneralizedComponent
from transformer_lens.model_bridge.sources import build_bridge_from_module
from transformer_lens.model_bridge.sources._hf_format import determine_architecture_from_hf_config
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as CAUSAL

from nablaframe.errors import UserError
from nablaframe.hub import refusing
from nablaframe.model.bridged import Bridged, Dimensions, agree, probe_tokens
from nablaframe.model.storage import read_object
from nablaframe.model.weights import TWIN_OFFSET

UNSTATED_CONTEXT = 2048  # As TransformerLens assumes, for a model with no position embedding.
NEOX_WRITERS = ("attention.dense.weight", "dense_4h_to_h.weight")
OLD_BUFFERS = ("attn.bias", "attention.bias", ".masked_bias", ".inv_freq")  # Masks and angles, no longer saved.
_SUCH_AS = "Give a causal language model, such as EleutherAI/pythia-14m."


class Pretrained(Bridged):
    """A bridge to a transformers model, whose configuration says how to draw a twin."""

    @property
    def initialization(self) -> str:
        return scheme(self._architecture())

    def twin(self, seed: int = 0) -> "Pretrained":
        return twin(self._architecture(), self.device, self.dtype, seed=seed)

    def _architecture(self) -> Any:
        config = getattr(self.bridge.original_model, "config", None)
        if not isinstance(config, transformers.PretrainedConfig):
            raise UserError.at("twin", "the model has no transformers configuration.", "Build one, and `wrap` it.")
        return config


def read_config(path: Path, device: str) -> Any:
    with refusing(device, "PyTorch cannot use this device", "Give cpu, or install a build of PyTorch for your GPU."):
        torch.zeros(1, device=device).item()
    given = read_object(path)
    kind, classes = str(given["model_type"]), given.get("architectures")
    if kind not in transformers.CONFIG_MAPPING:
        raise UserError.at(f"{path}: model_type", f"transformers knows no {kind!r}.", "A newer version may.")
    if kind not in CAUSAL or (classes and CAUSAL[kind] not in classes):
        raise UserError.at(path, f"it describes a {classes[0] if classes else kind}, which is not causal.", _SUCH_AS)
    with refusing(path, "transformers refuses it"):
        config = transformers.CONFIG_MAPPING[kind].from_dict(given)
    _adapter_name(config)
    return config


def sizes(config: Any) -> Dimensions:
    text = config.get_text_config()
    context = getattr(text, "max_position_embeddings", None) or UNSTATED_CONTEXT
    return Dimensions(text.vocab_size, context, text.num_hidden_layers)


def load(folder: Path, config: Any, device: str) -> Pretrained:
    transformers.logging.disable_progress_bar()
    remedy = "Download or save the model again."
    with refusing(folder, "it could not be loaded", remedy):
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            config=copy.deepcopy(config),
            dtype=torch.float32,
            attn_implementation="eager",
            use_safetensors=True,
            local_files_only=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        model.to(device)
    if missing := sorted(loading["missing_keys"]):  # transformers has filled them with random numbers.
        raise UserError.at(folder, f"its weights lack {', '.join(missing[:5])}.", remedy)
    if unused := sorted(name for name in loading["unexpected_keys"] if not name.endswith(OLD_BUFFERS)):
        raise UserError.at(folder, f"its configuration has no place for {', '.join(unused[:5])}.", remedy)
    return _bridge(model)


def scheme(config: Any) -> str:
    if config.model_type == "gpt_neox":
        small, writing = _neox_deviations(config)
        return (
            f"GPT-NeoX's, as Pythia was trained from: normal with deviation {small:.2g}, and {writing:.2g} for the "
            "matrices that write to the residual. The configuration's initializer_range is not used."
        )
    deviation = getattr(config.get_text_config(), "initializer_range", None)
    stated = f", with the configuration's initializer_range of {deviation:.2g}" if deviation else ""
    return f"That of transformers for {config.model_type}{stated}."


def twin(config: Any, device: Any, dtype: Any = torch.float32, *, seed: int) -> Pretrained:
    """Drawn on the CPU, so that a seed means the same on any device. PyTorch's own stream is left where it was."""
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(TWIN_OFFSET + seed)
        with refusing("twin", "transformers could not build it", "Build one yourself, and `wrap` it."):
            model = transformers.AutoModelForCausalLM.from_config(
                copy.deepcopy(config), dtype=dtype, attn_implementation="eager", trust_remote_code=False
            )
        if config.model_type == "gpt_neox":
            small, writing = _neox_deviations(config)
            for name, weight in model.named_parameters():
                if weight.ndim == 2:
                    torch.nn.init.normal_(weight, std=writing if name.endswith(NEOX_WRITERS) else small)
    return _bridge(model.to(device))


def wrap_live(model: Any) -> Pretrained:
    if isinstance(model, TransformerBridge):
        return Pretrained(model, Dimensions(model.cfg.d_vocab, model.cfg.n_ctx, model.cfg.n_layers))
    name = type(model).__name__
    if not isinstance(model, transformers.PreTrainedModel) or model.get_output_embeddings() is None:
        raise UserError.at(name, "it is neither a TransformerBridge nor a transformers language model.", _SUCH_AS)
    if any(isinstance(part, GeneralizedComponent) for part in model.modules()):
        raise UserError.at(name, "TransformerLens has already rebuilt it.", "Give its TransformerBridge.")
    # A bridge rebuilds the modules that it is given, so it gets a copy of them that shares their weights.
    with refusing(name, "its modules could not be copied", "Make a TransformerBridge of it, and give that."):
        shell = copy.deepcopy(model, {id(each): each for each in itertools.chain(model.parameters(), model.buffers())})
    shell.set_attn_implementation("eager")
    return _bridge(shell)


def _bridge(model: Any) -> Pretrained:
    """TransformerLens computes attention and norms anew, so its logits are first held to the model's own."""
    name, dimensions = type(model).__name__, sizes(model.config)
    tokens = probe_tokens(dimensions)
    with torch.random.fork_rng(devices=[]), refusing(name, "TransformerLens cannot run it", _SUCH_AS):
        with torch.no_grad():
            own = model.eval()(torch.tensor(tokens, device=model.device), use_cache=False).logits.float().cpu().numpy()
        bridge = build_bridge_from_module(model, _adapter_name(model.config), hf_config=copy.deepcopy(model.config))
        bridged = Pretrained(bridge, dimensions)
    if not agree(bridged(tokens), own, bridged.dtype):
        defaults = type(model.config)().to_dict()
        keys = [key for key, value in model.config.to_dict().items() if isinstance(value, bool)]
        unusual = [key for key in keys if defaults.get(key, getattr(model.config, key)) != getattr(model.config, key)]
        remedy = f"It may ignore one of these settings: {', '.join(unusual)}." if unusual else ""
        raise UserError.at(name, "TransformerLens does not give the logits that transformers gives.", remedy)
    return bridged


def _adapter_name(config: Any) -> str:
    with refusing(config.model_type, "TransformerLens does not support it", _SUCH_AS):
        return str(determine_architecture_from_hf_config(config))


def _neox_deviations(config: Any) -> tuple[float, float]:
    """GPT-NeoX's `small_init` and `wang_init`."""
    return (2 / (5 * config.hidden_size)) ** 0.5, 2 / (config.num_hidden_layers * config.hidden_size**0.5)
