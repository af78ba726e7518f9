"""Our dictionary trainer beside SAELens's, on one thread: the same rows, sizes and schedule.

    python benchmarks/dictionaries.py [STEPS]

Ours then gets more steps until its FVU is as low. The rows are two-hop seed 0's residual after block 2.
The full recipe has 3,000 steps.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nablaframe.training.workers import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import torch  # noqa: E402
from sae_lens import TopKTrainingSAE, TopKTrainingSAEConfig  # noqa: E402
from sae_lens.config import SAETrainerConfig  # noqa: E402
from sae_lens.training.sae_trainer import SAETrainer  # noqa: E402

from nablaframe.dictionaries import Recipe, sae  # noqa: E402
from nablaframe.dictionaries.trainer import fit, gather, plain_part  # noqa: E402
from nablaframe.meters.ablation import Variance  # noqa: E402
from nablaframe.model import load, run  # noqa: E402
from nablaframe.model.interface import Floats  # noqa: E402
from nablaframe.zoo import load_task  # noqa: E402

Rebuild = Callable[[Floats], Floats]

SITE, TASK = sae(2), load_task("two-hop")
MODEL = load(Path(__file__).parents[1] / "evidence/runs/two-hop/seed-0")
POOLS = gather(MODEL, TASK.windows("fit", 2048)[:, :-1], [SITE.reads])


def ours(recipe: Recipe) -> Rebuild:
    (dictionary,) = fit(MODEL, [plain_part(SITE, POOLS, recipe)], recipe)
    return lambda rows: dictionary.decode(dictionary.encode(rows))


def saelens(recipe: Recipe) -> Rebuild:
    """In its sparse mode, the faster one on a CPU."""
    torch.manual_seed(0)
    pool = POOLS[SITE.reads]
    scaled, width = torch.from_numpy(pool.rows), len(pool.mean)
    sizes = TopKTrainingSAEConfig(
        width,
        recipe.expansion * width,
        k=recipe.k,
        use_sparse_activations=True,
        aux_loss_coefficient=recipe.auxiliary_weight,
    )
    schedule = SAETrainerConfig(
        total_training_samples=recipe.steps * recipe.rows,
        train_batch_size_samples=recipe.rows,
        lr=recipe.rate,
        lr_end=0,
        lr_warm_up_steps=recipe.warm_up,
        lr_decay_steps=round(recipe.fall * recipe.steps),
        dead_feature_window=recipe.dead_after,
    )
    batches = (scaled[torch.randint(len(scaled), (recipe.rows,))] for _ in range(recipe.steps))
    trained = SAETrainer(schedule, TopKTrainingSAE(sizes), batches).fit().requires_grad_(False)
    return lambda rows: trained(torch.from_numpy((rows - pool.mean) / pool.scale)).numpy() * pool.scale + pool.mean


def main() -> None:
    torch.set_num_threads(1)
    recipe = Recipe(steps=int(sys.argv[1]) if len(sys.argv) > 1 else 300)
    held_out = np.concatenate(run(MODEL, TASK.windows("score", 256)[:, :-1], read=[SITE.reads])[SITE.reads])

    def trial(name: str, trainer: Callable[[Recipe], Rebuild], steps: int) -> tuple[float, float]:
        started = time.process_time()
        rebuild = trainer(replace(recipe, steps=steps))
        seconds, variance = time.process_time() - started, Variance()
        variance.add(held_out, rebuild(held_out))
        print(f"{name:12}{steps:7,}{seconds:8.1f}{1000 * seconds / steps:12.1f}{variance.unexplained:9.2%}", flush=True)
        return seconds, variance.unexplained

    for trainer in ours, saelens:
        trainer(replace(recipe, steps=4, warm_up=1, dead_after=1))  # Compiles.
    print(f"Width 128, 1,024 latents, {recipe.rows:,} rows a step")
    print(f"{'':12}{'steps':>7}{'CPU s':>8}{'ms a step':>12}{'FVU':>9}")
    allowed, goal = trial("SAELens", saelens, recipe.steps)
    for quarters in range(4, 17):
        seconds, reached = trial("Nablaframe", ours, recipe.steps * quarters // 4)
        if reached <= goal:
            print(f"To the same FVU: {allowed / seconds:.1f} times as fast")
            break


if __name__ == "__main__":
    main()
