"""Pythia in PyTorch, observed at its MLPs by hooks that change nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from nablaframe.errors import UserError
from nablaframe.hub import refusing
from nablaframe.lab.check import Check
from nablaframe.lab.contrasts import COMPARED_BLOCK, CONTROL_BLOCK, SAME, Boundaries, Capture
from nablaframe.lab.prompts import Prompt, Token
from nablaframe.lab.specimen import FILES

_REBUILT = 1e-4  # a float32 sum of 512 products, against the same sum in float64
_LOCAL = {"local_files_only": True, "trust_remote_code": False}
_SITES = {
    "z": "the output of mlp.dense_h_to_4h",
    "h": "the input of mlp.dense_4h_to_h",
    "delta": "the output of mlp",
}


def _gap(a: Any, b: Any) -> float:
    return float((a.double() - b.double()).abs().max())


def _load(folder: Path) -> tuple[Any, Any, dict[str, Any]]:
    """From a copy of the six files, since the loaders would also obey others in the folder, which no hash covers."""
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        for name in FILES:
            shutil.copyfile(folder / name, Path(copy, name))
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(copy, **_LOCAL)
        model, loading = transformers.GPTNeoXForCausalLM.from_pretrained(
            copy,
            dtype=torch.float32,
            attn_implementation="eager",
            use_safetensors=True,
            output_loading_info=True,
            **_LOCAL,
        )
    return tokenizer, model.to("cpu").eval(), loading


class Pythia:
    def __init__(self, folder: Path) -> None:
        remedy = "Download the model again, into a new folder."
        with refusing(folder, "could not be loaded", remedy):
            self._tokenizer, self.model, loading = _load(folder)
        if missing := sorted(loading["missing_keys"]):  # Transformers would fill them with random numbers
            raise UserError.at(folder / "model.safetensors", f"lacks {', '.join(missing[:5])}.", remedy)
        self._mlps = {block: self.model.gpt_neox.layers[block].mlp for block in (CONTROL_BLOCK, COMPARED_BLOCK)}
        self.settings = {
            "class": type(self.model).__name__,
            "device": str(self.model.device),
            "dtype": str(self.model.dtype),
            "attention": self.model.config._attn_implementation,
            "training": self.model.training,
            "inference_mode": True,
            "use_cache": False,
            "add_special_tokens": False,
            "fast_tokenizer": self._tokenizer.is_fast,
            "threads": torch.get_num_threads(),
            **_LOCAL,
            "boundaries": _SITES,
        }

    def tokenize(self, name: str, text: str) -> Prompt:
        ids = self._tokenizer(text, add_special_tokens=False, truncation=False)["input_ids"]
        pieces = [self._tokenizer.decode([token], clean_up_tokenization_spaces=False) for token in ids]
        return Prompt(name, text, tuple(map(Token, range(len(ids)), ids, pieces)))

    def observe(self, prompt: Prompt) -> Capture:
        hooks = self._count_hooks()
        with self._watching() as seen:
            watched = self._logits(prompt)
        checks = [
            Check("hooks left behind", abs(self._count_hooks() - hooks), 0),
            Check("logits with hooks against logits without", _gap(watched, self._logits(prompt)), SAME),
        ]
        for block, tensors in seen.items():
            checks += self._check_boundaries(block, len(prompt.tokens), **tensors)
        blocks = {
            block: Boundaries(**{site: tuple(map(tuple, tensor[0].tolist())) for site, tensor in tensors.items()})
            for block, tensors in seen.items()
        }
        return Capture(prompt, blocks, tuple(checks))

    def _logits(self, prompt: Prompt) -> Any:
        with torch.inference_mode():
            return self.model(torch.tensor([[token.id for token in prompt.tokens]]), use_cache=False).logits

    def _count_hooks(self) -> int:
        return sum(len(part._forward_hooks) + len(part._forward_pre_hooks) for part in self.model.modules())

    @contextmanager
    def _watching(self) -> Iterator[dict[int, dict[str, Any]]]:
        """New captures for each run. The hooks come off however the run ends."""
        seen: dict[int, dict[str, Any]] = {block: {} for block in self._mlps}

        def keeper(block: int, site: str) -> Any:
            def keep(module: Any, inputs: tuple[Any, ...], *output: Any) -> None:
                value = (output or inputs)[0]  # a pre-hook gets no output
                if not isinstance(value, torch.Tensor) or not value.isfinite().all():
                    remedy = "Check the weights, and this version of Transformers' GPTNeoXMLP."
                    raise UserError.at(f"block {block}", f"{_SITES[site]} is not a tensor of finite numbers.", remedy)
                seen[block][site] = value.clone()

            return keep

        with ExitStack() as handles:
            for block, mlp in self._mlps.items():
                handles.enter_context(mlp.dense_h_to_4h.register_forward_hook(keeper(block, "z")))
                handles.enter_context(mlp.dense_4h_to_h.register_forward_pre_hook(keeper(block, "h")))
                handles.enter_context(mlp.register_forward_hook(keeper(block, "delta")))
            yield seen

    def _check_boundaries(self, block: int, length: int, z: Any, h: Any, delta: Any) -> list[Check]:
        mlp, config = self._mlps[block], self.model.config
        wide, narrow = config.intermediate_size, config.hidden_size
        misshapen = sum(t.shape != (1, length, width) for t, width in ((z, wide), (h, wide), (delta, narrow)))
        with torch.inference_mode():
            rebuilt = h.double() @ mlp.dense_4h_to_h.weight.double().T + mlp.dense_4h_to_h.bias.double()
            return [
                Check(
                    f"block {block}: shapes not (1, n, {wide}) for z and h, (1, n, {narrow}) for delta", misshapen, 0
                ),
                Check(f"block {block}: h against GELU(z)", _gap(h, mlp.act(z)), SAME),
                Check(f"block {block}: delta against W_out h + b_out", _gap(delta, rebuilt), _REBUILT),
            ]
