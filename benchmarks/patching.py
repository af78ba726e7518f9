"""Patching two-hop's residual on 512 windows and one core, beside TransformerLens's `run_with_hooks`."""

from functools import partial
from pathlib import Path
from typing import Any

from timing import best_of

from nablaframe.training.workers import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from transformer_lens.model_bridge import TransformerBridge  # noqa: E402

from nablaframe.model import Cached, Replace, load, run  # noqa: E402
from nablaframe.model.interface import Floats, residual_after  # noqa: E402
from nablaframe.zoo.two_hop import ASK_AT, TASK  # noqa: E402

FOLDER = min((Path(__file__).parents[1] / "evidence").glob("runs/two-hop/*/model.safetensors")).parent
PLACES = [(1, 25), (0, 25), (1, 24), (1, 13), (0, 0)]  # Block and position.


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model, tokens = load(FOLDER), TASK.windows("score", 512)[:, :-1]
    bridge = TransformerBridge.boot_transformers(str(FOLDER), device="cpu")
    cached, ids = Cached(model, tokens), torch.from_numpy(tokens).long()

    def ours(hook: str, position: int, value: Floats) -> Floats:
        return cached.run([Replace(hook, value, at=position)], at=ASK_AT)["logits"][:, 0]

    def theirs(hook: str, position: int, value: Floats) -> Any:
        def write(residual: Any, hook: object) -> None:
            residual[:, position] = torch.from_numpy(value[:, 0])

        return bridge.run_with_hooks(ids, fwd_hooks=[(hook, write)])[:, ASK_AT].numpy()

    print(f"{'ms a patch, one core':28}{'ours':>8}{'TransformerLens':>17}{'ratio':>7}")
    for block, position in PLACES:
        hook = residual_after(block)
        patch = hook, position, run(model, tokens[::-1], read=[hook], at=position)[hook]
        np.testing.assert_allclose(ours(*patch), theirs(*patch), atol=1e-3)
        own, peer = best_of(2, {"ours": partial(ours, *patch), "theirs": partial(theirs, *patch)}).values()
        print(
            f"{f'after block {block}, position {position}':28}{own * 1e3:8.1f}{peer * 1e3:17.1f}{peer / own:7.1f}",
            flush=True,
        )
    print(f"Filling the cache, once: {best_of(1, {'fill': partial(Cached, model, tokens)})['fill'] * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
