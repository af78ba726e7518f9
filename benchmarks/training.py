"""One training step on one core, beside PyTorch's `GPT2LMHeadModel` with fused AdamW. Both draw the same batches."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

from timing import best_of

from nablaframe.training.workers import use_one_thread

use_one_thread()

import torch  # noqa: E402
from transformers import GPT2LMHeadModel  # noqa: E402

from nablaframe.model import save  # noqa: E402
from nablaframe.training.stepper import State, advance  # noqa: E402
from nablaframe.zoo import Task, load_task  # noqa: E402

STEPS = {"induction": 50, "two-hop": 50, "modular-addition": 100}


def pytorch(task: Task, folder: str, attention: str) -> Callable[[int], list[float]]:
    """With PyTorch's own tanh GELU, which is faster than GPT-2's default spelling of the same function."""
    model = GPT2LMHeadModel.from_pretrained(
        folder, attn_implementation=attention, activation_function="gelu_pytorch_tanh", use_cache=False
    ).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, betas=(0.9, 0.95), fused=True)

    def step(index: int) -> float:
        batch = torch.from_numpy(task.batch(0, index)).long()
        loss = torch.nn.functional.cross_entropy(model(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return float(loss.detach())

    return lambda steps: [step(index) for index in range(steps)]


def ours(task: Task, state: State, steps: int) -> list[float]:
    return [float(loss) for _, losses in advance(task, 0, state, steps) for loss in losses]


def main() -> None:
    torch.set_num_threads(1)
    print(f"{'ms a step, one core':20}{'ours':>8}{'PyTorch':>9}{'ratio':>7}")
    for name, steps in STEPS.items():
        task = load_task(name)
        state = State.initial(task, 0)
        with tempfile.TemporaryDirectory() as folder:
            save(state.model, folder)
            peers = {attention: pytorch(task, folder, attention) for attention in ("sdpa", "eager")}
        assert all(abs(peer(1)[0] - ours(task, state, 1)[0]) < 1e-4 for peer in peers.values())
        rivals = {attention: partial(peer, steps // 5) for attention, peer in peers.items()}
        times = best_of(3, {"ours": partial(ours, task, state, steps), **rivals})
        own, peer = times.pop("ours") / steps, min(times.values()) / (steps // 5)
        print(f"{name:20}{own * 1e3:8.2f}{peer * 1e3:9.2f}{peer / own:7.2f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "nablaframe", "train", "two-hop", "--seed", "0", "--steps", "250", "--out", folder]
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
    print(f"A two-hop worker's peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
