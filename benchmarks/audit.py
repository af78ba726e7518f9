"""Times `verify PAGE.html` and `audit` on a made-up report: twelve figures, three of them with long sliders.

No other publishing tool checks a built page, so there is no peer beside it.

    python benchmarks/audit.py [STEPS]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from timing import NABLAFRAME, cost

from nablaframe.evidence import seal
from nablaframe.publish.build import build

SEEDS = 8
SCRUBBED = "controls: [{field: seed}, {field: step, type: slider}]"
CHARTS = [
    f"data: log.json\nmark: line\nx: step\ny: [loss, probe]\n{SCRUBBED}",
    f"data: log.json\nmark: line\nx: step\ny: [loss, probe]\n{SCRUBBED}",
    f"data: log.json\nmark: bar\nx: index\ny: blocks\n{SCRUBBED}",
    "data: tensors.safetensors#pattern\ndims: [head, query, key]\nmark: heatmap\nx: key\ny: query\n"
    "controls: [{field: head}]",
    "data: tensors.safetensors#weights\nmark: heatmap\nx: column\ny: row",
    *["data: log.json\nmark: line\nx: step\ny: loss\nover: seed\nspread: range"] * 4,
    *["data: log.json\nwhere: {step: 0}\nmark: dot\nx: blocks\ny: seed\naxes: {y: {scale: category}}"] * 3,
]


def write_report(folder: Path, steps: int) -> None:
    rng = np.random.default_rng(0)
    log = [
        {"seed": seed, "step": 100 * step, "loss": rng.random(), "probe": rng.random(), "blocks": [*rng.random(4)]}
        for seed in range(SEEDS)
        for step in range(steps)
    ]
    tensors = {"pattern": rng.random((16, 27, 27), np.float32), "weights": rng.random((128, 128), np.float32)}
    prose = (f"One loss is {{{{ ev.log[{i % len(log)}].loss | pct }}}}.\n" for i in range(300))
    figures = (f"```figure\nid: f{i}\ntitle: Made up\n{chart}\n```\n" for i, chart in enumerate(CHARTS))
    for part in ("evidence", "site"):
        (folder / part).mkdir()
    (folder / "evidence/log.json").write_text(json.dumps(log))
    (folder / "evidence/tensors.safetensors").write_bytes(save(tensors))
    (folder / "site/index.md").write_text("\n".join(["# Benchmark\n", *prose, *figures]))
    seal(folder)
    build(folder)


def main(steps: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_report(Path(scratch), steps)
        for arguments in (["verify", "dist/index.html"], ["audit", "--figure", "f5"], ["audit"]):
            taken = cost([*NABLAFRAME, *arguments], Path(scratch), rounds=1)
            print(f"nablaframe {' '.join(arguments):24}{taken.wall:7.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 80)
