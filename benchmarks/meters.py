"""Each meter from Python on two-hop, on one thread: its first call, which compiles, and later ones at two sizes."""

import resource
import time
from collections.abc import Callable

from timing import ROOT

from nablaframe.training.workers import use_one_thread

use_one_thread()

from nablaframe import dictionaries  # noqa: E402
from nablaframe.checks.removal import removal_check  # noqa: E402
from nablaframe.meters.ablation import fidelity  # noqa: E402
from nablaframe.meters.attribution import attribute  # noqa: E402
from nablaframe.meters.behaviour import accuracy  # noqa: E402
from nablaframe.meters.crystallization import crystallize, tables  # noqa: E402
from nablaframe.meters.lenses import lens  # noqa: E402
from nablaframe.meters.naming import name_units  # noqa: E402
from nablaframe.meters.probes import Site, probe  # noqa: E402
from nablaframe.meters.query_patch import query_patch  # noqa: E402
from nablaframe.meters.samples import task_samples  # noqa: E402
from nablaframe.model import load  # noqa: E402
from nablaframe.model.interface import Ints, mlp_output, residual_after  # noqa: E402
from nablaframe.zoo.two_hop import ASK_AT, TASK  # noqa: E402

MODEL = load(ROOT / "evidence/runs/two-hop/seed-3")
SAE = dictionaries.load(ROOT / "evidence/dictionaries/two-hop/seed-3/trained/sae-2", MODEL, dictionaries.sae(2))
SIZES = (256, 256, 2560)
METERS: dict[str, Callable[[Ints], object]] = {
    "accuracy": lambda windows: accuracy(MODEL, TASK, len(windows)),
    "query_patch": lambda windows: query_patch(MODEL, windows),
    "probe": lambda windows: probe(MODEL, TASK, [Site("b", residual_after(2), (ASK_AT,))], len(windows), len(windows)),
    "lens": lambda windows: lens(MODEL, windows[:, :-1], [ASK_AT]),
    "attribute": lambda windows: attribute(MODEL, windows[:, :-1], [ASK_AT], TASK.values("c", windows)),
    "crystallize": lambda windows: crystallize(MODEL, TASK, [mlp_output(3)], [tables("c")], windows),
    "fidelity": lambda windows: fidelity(MODEL, SAE, windows, windows, TASK.positions),
    "name_units": lambda windows: name_units(MODEL, task_samples(TASK, len(windows)), [SAE]),
    "removal_check, 2 draws": lambda windows: removal_check(MODEL, windows, windows, TASK.positions, draws=2),
}


def main() -> None:
    print(f"{'CPU s':24}{'first call':>12}" + "".join(f"{f'{size:,} windows':>16}" for size in SIZES[1:]))
    for name, meter in METERS.items():
        line = f"{name:20}"
        for size in SIZES:
            windows, started = TASK.windows("score", size), time.process_time()
            meter(windows)
            line += f"{time.process_time() - started:16.2f}"
        print(line, flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
