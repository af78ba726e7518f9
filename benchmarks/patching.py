"""Patching two-hop's residual on one core, beside TransformerLens's `run_with_hooks`."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from timing import best_of

from nablaframe.training.workers import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from transformer_lens.model_bridge.sources import build_bridge_from_module  # noqa: E402
from transformers import GPT2LMHeadModel, logging  # noqa: E402

from nablaframe.model import Cached, Replace, load, run  # noqa: E402
from nablaframe.model.interface import Floats, Ints, residual_after  # noqa: E402
from nablaframe.model.scan import scan  # noqa: E402
from nablaframe.zoo.two_hop import ASK_AT, TASK  # noqa: E402

FOLDER = Path(__file__).parents[1] / "evidence/runs/two-hop/seed-0"
WINDOWS, SCAN_WINDOWS = 512, 128
PLACES = [(1, 25), (0, 25), (1, 24), (1, 13), (0, 0)]  # Block and position.
BATCHES = (32, 64, 128, 512)


class Peer:
    """With the fused GELU, no gradients, no cache of keys, only the last logits, and its fastest batch size."""

    def __init__(self, tokens: Ints) -> None:
        model = GPT2LMHeadModel.from_pretrained(FOLDER, activation_function="gelu_pytorch_tanh")
        self.bridge = build_bridge_from_module(model, "GPT2LMHeadModel", hf_config=model.config)
        zeros = np.zeros((len(tokens), 1, model.config.n_embd), np.float32)
        times = best_of(1, {str(n): partial(self.patch, tokens, residual_after(0), 0, zeros, n) for n in BATCHES})
        self.batch = int(min(times, key=times.__getitem__))

    def patch(self, tokens: Ints, hook: str, position: int, value: Floats, batch: int = 0) -> Floats:
        def write(rows: Any, residual: Any, hook: object) -> None:
            residual[:, position] = rows[:, 0]

        batches = (torch.from_numpy(array).split(batch or self.batch) for array in (tokens.astype(int), value))
        logits = [
            self.bridge.run_with_hooks(ids, fwd_hooks=[(hook, partial(write, rows))], use_cache=False, logits_to_keep=1)
            for ids, rows in zip(*batches, strict=True)
        ]
        return np.concatenate(logits)

    def scan(self, tokens: Ints, source: Ints, places: list[tuple[str, int]]) -> list[Floats]:
        _, cache = self.bridge.run_with_cache(torch.tensor(source.astype(int)), names_filter=list(dict(places)))
        return [self.patch(tokens, hook, at, cache[hook][:, [at]].numpy()) for hook, at in places]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def report(title: str, ours: float, theirs: float) -> None:
    print(f"{title:52}{ours * 1e3:9.1f}{theirs * 1e3:17.1f}{theirs / ours:7.1f}", flush=True)


def main() -> None:
    torch.set_num_threads(1)
    logging.disable_progress_bar()
    model, tokens = load(FOLDER), TASK.windows("score", WINDOWS)[:, :-1]
    peer, cached = Peer(tokens), Cached(model, tokens)
    print(f"TransformerLens is fastest on {peer.batch} windows at a time.")
    print(f"{'CPU ms, one core':52}{'ours':>9}{'TransformerLens':>17}{'ratio':>7}")

    clean, source = tokens[:SCAN_WINDOWS], tokens[-SCAN_WINDOWS:]
    places = [(residual_after(block), at) for block in range(model.config.layers) for at in range(tokens.shape[1])]
    whole = partial(scan, model, clean, source, ASK_AT)
    (ours, first), (theirs, taken) = timed(whole), timed(partial(peer.scan, clean, source, places))
    np.testing.assert_allclose(np.concatenate(ours), np.squeeze(theirs, 2), atol=1e-3)
    report(f"Scan: {len(places)} places, {SCAN_WINDOWS} windows, with the clean pass", timed(whole)[1], taken)
    report("  the first time, while JAX compiles", first, taken)

    def resumed(hook: str, position: int, value: Floats) -> Floats:
        return cached.run([Replace(hook, value, at=position)], at=ASK_AT)["logits"]

    for block, position in PLACES:
        hook = residual_after(block)
        edit = hook, position, run(model, tokens[::-1], read=[hook], at=position)[hook]
        np.testing.assert_allclose(resumed(*edit), peer.patch(tokens, *edit), atol=1e-3)
        times = best_of(2, {"ours": partial(resumed, *edit), "theirs": partial(peer.patch, tokens, *edit)})
        report(f"Patch: after block {block}, position {position}, {WINDOWS} windows", *times.values())
    print(f"Filling the cache for those patches, once: {timed(partial(Cached, model, tokens))[1] * 1e3:.0f} ms")


if __name__ == "__main__":
    with torch.inference_mode():
        main()
