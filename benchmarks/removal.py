"""The removal check on distilgpt2 and one core, beside the same check as a plain TransformerLens loop."""

from functools import partial
from pathlib import Path
from typing import Any

from timing import best_of

from nablaframe.training.workers import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from transformer_lens.model_bridge import TransformerBridge  # noqa: E402

from nablaframe.checks.removal import removal_check  # noqa: E402
from nablaframe.checks.text import read_text  # noqa: E402
from nablaframe.model import open_model  # noqa: E402
from nablaframe.model.interface import Ints, neurons_of  # noqa: E402

MODEL, TEXT = "distilbert/distilgpt2", Path(__file__).parents[1] / "LICENSE"
WINDOWS, LENGTH, DRAWS = 8, 64, 8  # Every draw is one more pass on either side, so 20 would give the same ratio.


def theirs(bridge: Any, calibration: Ints, windows: Ints) -> list[tuple[float, float, float]]:
    """Loss, predictions changed and mass removed, for the weak, strongest, same-count and same-mass removals."""
    hooks, ids = [neurons_of(block) for block in range(bridge.cfg.n_layers)], torch.from_numpy(windows).long()
    cache, weak, share, strongest = {}, {}, {}, {}

    def keep(values: Any, hook: Any, name: str) -> None:
        cache[name] = values[:, 1:].flatten(0, 1).abs()

    keeping = [(name, partial(keep, name=name)) for name in hooks]
    bridge.run_with_hooks(torch.from_numpy(calibration[:, :-1]).long(), fwd_hooks=keeping, return_type=None)
    for name, sizes in cache.items():
        rising = sizes.sort(0).values
        weak[name] = rising[len(rising) * 3 // 4]
        mass, falling = (rising * (rising < weak[name])).sum(0), rising.flip(0)
        share[name] = mass / rising.sum(0)
        strongest[name] = falling.gather(0, (falling.cumsum(0) - falling - mass).abs().argmin(0, keepdim=True))[0]

    def score(zeroed: Any) -> tuple[float, Any, float]:
        masses = torch.zeros(2)

        def remove(values: Any, hook: Any, name: str) -> Any:
            sizes = values[:, 1:].abs()
            gone = zeroed(name, sizes)
            masses.add_(torch.stack([(sizes * gone).sum(), sizes.sum()]))
            values[:, 1:].masked_fill_(gone, 0)
            return values

        removing = [(name, partial(remove, name=name)) for name in hooks] if zeroed else []
        logits = bridge.run_with_hooks(ids[:, :-1], fwd_hooks=removing)
        losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none")
        return float(losses.view(len(ids), -1)[:, 1:].mean()), logits.argmax(-1)[:, 1:], float(masses[0] / masses[1])

    base, before, _ = score(None)
    rules = [
        lambda name, sizes: sizes < weak[name],
        lambda name, sizes: sizes > strongest[name],
        lambda name, sizes: torch.rand_like(sizes) < 0.75,
        *[lambda name, sizes: torch.rand_like(sizes) < share[name]] * DRAWS,
    ]
    return [(loss - base, float((after != before).float().mean()), mass) for loss, after, mass in map(score, rules)]


def main() -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    source = open_model(MODEL)
    assert source.tokenizer
    text, model = read_text(TEXT, source.tokenizer, LENGTH, WINDOWS), source.model()
    calibration, windows = (text.windows[part][:WINDOWS] for part in ("fit", "score"))
    bridge, found = TransformerBridge.boot_transformers(str(source.folder), device="cpu"), dict[str, Any]()
    rivals = {
        "ours": lambda: found.update(ours=removal_check(model, calibration, windows, draws=DRAWS, start_token=True)),
        "theirs": lambda: found.update(theirs=theirs(bridge, calibration, windows)),
    }
    own, peer = best_of(1, rivals).values()
    print(f"{'s, one core':36}{'ours':>8}{'TransformerLens':>17}{'ratio':>7}")
    print(f"{f'{WINDOWS} windows of {LENGTH} tokens, {DRAWS} draws':36}{own:8.1f}{peer:17.1f}{peer / own:7.1f}")
    # Rounding moves a few activations across their thresholds, so the two agree only roughly.
    for effect, expected in zip((found["ours"].weak, found["ours"].strongest), found["theirs"], strict=False):
        np.testing.assert_allclose([effect.loss, effect.changed, effect.mass], expected, rtol=0.02)
    np.testing.assert_allclose(found["ours"].same_mass[0].mass, found["theirs"][-1][2], atol=0.01)


if __name__ == "__main__":
    main()
