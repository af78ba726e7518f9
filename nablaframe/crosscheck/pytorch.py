"""The PyTorch lane. It shares the weights and the edits with ours, and none of the model's arithmetic."""

import tempfile
from collections.abc import Mapping
from typing import Any

import torch
import transformers

from nablaframe.model import GPT, save
from nablaframe.model.dial import require_plain
from nablaframe.model.interface import Floats, Ints, residual_after
from nablaframe.model.pretrained import wrap_live


class TorchLane:
    def __init__(self, model: GPT, **settings: object) -> None:
        """`settings` overrule those of the GPT-2 configuration."""
        require_plain(model.config, "the PyTorch lane")
        transformers.logging.disable_progress_bar()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            save(model, folder)
            self._plain = transformers.GPT2LMHeadModel.from_pretrained(folder, **settings)
        self.model = wrap_live(self._plain)

    def gradients(self, windows: Ints) -> Mapping[str, Floats]:
        """From transformers' own modules: the bridge splits the attention's matrix in three."""
        ids, weights = torch.tensor(windows, dtype=torch.long), dict(self._plain.transformer.named_parameters())
        loss = torch.nn.functional.cross_entropy(self._plain(ids[:, :-1]).logits.flatten(0, 1), ids[:, 1:].flatten())
        found = torch.autograd.grad(loss, list(weights.values()))
        return {name: gradient.numpy() for name, gradient in zip(weights, found, strict=True)}

    def j_lens(self, tokens: Ints) -> tuple[Floats, Floats]:
        """From the definition: the derivative by each source position's residual, then the mean of those."""
        residuals: list[Any] = []
        hooks = [
            (residual_after(block), lambda value, hook: residuals.append(value))
            for block in range(self.model.config.layers)
        ]
        self.model.bridge.run_with_hooks(torch.tensor(tokens, dtype=torch.long), fwd_hooks=hooks)
        rows = [
            torch.stack(torch.autograd.grad(total, residuals, retain_graph=True)).mean((1, 2))
            for total in residuals[-1].sum((0, 1))
        ]
        maps = torch.stack(rows, 1)
        with torch.no_grad():
            mapped = torch.einsum("bij,bwpj->bwpi", maps, torch.stack(residuals))
            return maps.numpy(), self._plain.lm_head(self._plain.transformer.ln_f(mapped)).numpy()
