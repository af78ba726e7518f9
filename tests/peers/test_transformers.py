"""PyTorch as the independent answer for the model and the trainer."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from nablaframe.model import load, run, save
from nablaframe.model.weights import named_arrays
from nablaframe.training.stepper import State, advance
from nablaframe.zoo import load_task

RUNS = Path(__file__).parents[2] / "evidence" / "runs"


@pytest.mark.parametrize("name", ["induction", "two-hop", "modular-addition"])
def test_transformers_opens_a_committed_run_and_gets_our_logits(name):
    folder, tokens = min(RUNS.glob(f"{name}/*/model.safetensors")).parent, load_task(name).windows("score", 16)[:, :-1]
    theirs = GPT2LMHeadModel.from_pretrained(folder)(torch.tensor(tokens, dtype=torch.long)).logits
    np.testing.assert_allclose(run(load(folder), tokens)["logits"], theirs.detach(), atol=2e-4)


def test_we_open_what_transformers_saves(tmp_path):
    torch.manual_seed(0)
    theirs = GPT2LMHeadModel(
        GPT2Config(vocab_size=30, n_positions=9, n_embd=12, n_layer=2, n_head=3, initializer_range=0.3)
    )
    theirs.eval().save_pretrained(tmp_path)
    tokens = torch.randint(30, (4, 9))
    np.testing.assert_allclose(run(load(tmp_path), tokens.numpy())["logits"], theirs(tokens).logits.detach(), atol=1e-5)


def test_thirty_steps_follow_pytorchs_adamw(tmp_path):
    task = load_task("modular-addition")
    recipe, state = task.recipe, State.initial(task, 0)
    save(state.model, tmp_path)
    model = GPT2LMHeadModel.from_pretrained(tmp_path)
    groups = [
        {"params": [p for p in model.parameters() if p.ndim == n], "weight_decay": decay}
        for n, decay in [(2, 1.0), (1, 0)]
    ]
    optimizer, losses = torch.optim.AdamW(groups, betas=(0.9, 0.95)), []
    for step in range(30):
        fall = (1 + math.cos(math.pi * (step - recipe.warm_up) / (recipe.steps - recipe.warm_up))) / 2
        for group in optimizer.param_groups:
            group["lr"] = 1e-3 * step / recipe.warm_up if step < recipe.warm_up else 1e-4 + 9e-4 * fall
        batch = torch.tensor(task.batch(0, step), dtype=torch.long)
        loss = torch.nn.functional.cross_entropy(model(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        losses.append(loss.item())
    ((state, ours),) = advance(task, 0, state, 30)
    np.testing.assert_allclose(ours, losses, atol=1e-4)
    weight = model.transformer.h[0].mlp.c_fc.weight.detach()
    np.testing.assert_allclose(named_arrays(state.model)["h.0.mlp.c_fc.weight"], weight, atol=1e-4)
