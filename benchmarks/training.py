"""One training step on one core, beside PyTorch's `GPT2LMHeadModel` with fused AdamW. Both draw the same batches."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial

from timing import NABLAFRAME, best_of, cost

from nablaframe.training.workers import use_one_thread, workers

use_one_thread()

import jax  # noqa: E402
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


def sides(task: Task) -> dict[str, Callable[[int], list[float]]]:
    """Each takes a number of steps, and all start from the same weights."""
    torch.set_num_threads(1)
    state = State.initial(task, 0)
    with tempfile.TemporaryDirectory() as folder:
        save(state.model, folder)
        peers = {attention: pytorch(task, folder, attention) for attention in ("sdpa", "eager")}
    assert all(abs(peer(1)[0] - ours(task, state, 1)[0]) < 1e-4 for peer in peers.values())
    return {"ours": partial(ours, task, state), **peers}


def in_a_sweep(side: str, start: float) -> float:
    """Wall seconds a two-hop step, while every other worker does the same."""
    work, steps = sides(load_task("two-hop"))[side], STEPS["two-hop"]
    time.sleep(max(0, start - time.time()))
    started = time.perf_counter()
    work(steps)
    return (time.perf_counter() - started) / steps


def multiply_rate() -> float:
    """The core's floating-point operations a second on large square matrices, by the faster library."""
    size = 1024
    first, second = torch.rand(size, size), jax.numpy.ones((size, size))
    times = best_of(5, {"torch": lambda: first @ first, "jax": lambda: (second @ second).block_until_ready()})
    return 2 * size**3 / min(times.values())


def operations(task: Task) -> float:
    """In the matrix products of one step, forward and back."""
    sizes, (windows, length) = task.model, task.batch(0, 0)[:, :-1].shape
    block = sizes.width * (4 * sizes.width + 2 * sizes.neurons + 2 * length)
    return float(6 * windows * length * (sizes.layers * block + sizes.width * sizes.vocabulary))


def main() -> None:
    print(f"{'ms a step, one core':24}{'ours':>8}{'PyTorch':>9}{'ratio':>7}{'of the multiply rate':>22}")
    peak, fastest = multiply_rate(), {}
    for name, steps in STEPS.items():
        counts = {"ours": steps, "sdpa": steps // 5, "eager": steps // 5}
        times = best_of(2, {side: partial(work, counts[side]) for side, work in sides(load_task(name)).items()})
        own, fastest[name] = times.pop("ours") / steps, min(times, key=times.__getitem__)
        peer, share = times[fastest[name]] / counts[fastest[name]], operations(load_task(name)) / own / peak
        print(f"{name:24}{own * 1e3:8.2f}{peer * 1e3:9.2f}{peer / own:7.2f}{share:22.0%}", flush=True)
    cores = len(os.sched_getaffinity(0))
    with workers() as pool:
        own, peer = (
            max(pool.map(in_a_sweep, [side] * cores, [time.time() + wait] * cores))
            for side, wait in (("ours", 15), (fastest["two-hop"], 3))
        )
    print(f"{f'two-hop, on {cores} cores':24}{own * 1e3:8.2f}{peer * 1e3:9.2f}{peer / own:7.2f}")
    with tempfile.TemporaryDirectory() as folder:
        worker = cost([*NABLAFRAME, "train", "two-hop", "--seed", "0", "--steps", "50", "--out", folder], rounds=1)
    print(f"Multiply rate: {peak / 1e9:.0f} GFLOP/s. A two-hop worker's peak memory: {worker.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
