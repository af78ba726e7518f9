"""A small report with one of everything that the audit checks, over seeded made-up evidence."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from nablaframe.evidence import register_bar, seal
from nablaframe.publish.build import build

INDEX = """---
title: A specimen
---
The model reaches {{ ev.results.accuracy | pct }} after {{ ev.results.steps | commas }} steps, which is
{{ (ev.results.accuracy - ev.results.baseline) | points }} points above the baseline.
{% claim ev.results.accuracy > ev.bars.accuracy.least %}It clears the bar.{% endclaim %}
The first run starts at a loss of {{ ev.curves[0].loss | digits(2) }}, and $p = {{ ev.results.p }}$.

```figure
id: curves
title: The loss falls
data: curves.csv
mark: line
x: step
y: loss
series: model
controls: [{field: seed}, {field: step, type: slider}]
axes: {y: {scale: log, label: Loss (nats)}}
```

```figure
id: dots
title: Each seed
data: curves.csv
where: {step: 300}
mark: dot
x: loss
y: seed
series: model
axes: {y: {scale: category}}
```

```figure
id: bars
title: The mean
data: curves.csv
where: {step: 300}
mark: bar
x: model
y: loss
over: seed
spread: range
```

```figure
id: scaled
title: A script's own marks
script: scaled.js
reads: {results: results.json}
controls: [{name: factor, type: button, options: [1, 2, 3]}]
formats: {product: digits(3)}
cases: cases.json
```
"""
MORE = """---
title: More
---
The baseline is {{ ev.results.baseline | pct }} here.

```figure
id: pattern
title: A tensor
data: tensors.safetensors#pattern
dims: [head, query, key]
mark: heatmap
x: key
y: query
controls: [{field: head, type: select}]
```

```figure
id: listed
title: A table
data: curves.csv
where: {step: 0}
mark: table
columns: [model, seed, loss]
```

```figure
id: lazy
title: Evidence beside the page
script: lazy.js
description: One weight.
loads: {weights: tensors.safetensors#weights}
```
"""
SCALED = """const { Panel, html } = Nablaframe.kit;
Nablaframe.figure(({ canvas, width, state, data, computed }) => {
  const { accuracy } = data.results[0].value;
  const y = { scale: "category", categories: ["ours"] };
  const panel = new Panel(canvas, { width, height: 60, x: { domain: [0, 1] }, y });
  panel.dot(accuracy, "ours", { ev: "results.json#/accuracy" });
  canvas.append(html("p", {}, computed("product", accuracy * Number(state.factor))));
});
"""
LAZY = """Nablaframe.figure(async ({ canvas, load }) => {
  const [{ value, ref }] = await load("weights");
  const names = { "data-mark": "entry", "data-ev": `${ref}/0/1` };
  canvas.append(Nablaframe.kit.html("p", names, value.data[1].toFixed(3)));
});
"""
MEASURE = """from nablaframe import record
record("results", {"accuracy": 0.9134, "baseline": 0.5625, "steps": 12000, "p": 0.003})
"""


def write(folder: Path, files: dict) -> Path:
    """Each file is given as bytes, text or plain data."""
    for name, value in files.items():
        text = value if isinstance(value, bytes | str) else json.dumps(value)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def make(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    rows = [
        f"{model},{seed},{step},{floor * (1 + seed) + 4 * 0.5 ** (step / 60):.4f}"
        for model, floor in (("trained", 0.2), ("twin", 1.3))
        for seed in range(3)
        for step in range(0, 400, 100)
    ]
    tensors = {"pattern": rng.uniform(size=(2, 4, 4)), "weights": rng.normal(size=(8, 8))}
    files = {
        "evidence/curves.csv": "\n".join(["model,seed,step,loss", *rows]),
        "evidence/cases.json": [{"state": {"factor": n}, "shows": {"product": 0.9134 * n}} for n in (1, 3)],
        "evidence/bars/accuracy.json": {"least": 0.85},
        "evidence/tensors.safetensors": save({name: array.astype(np.float32) for name, array in tensors.items()}),
        "site/index.md": INDEX,
        "site/more.md": MORE,
        "figures/scaled.js": SCALED,
        "figures/lazy.js": LAZY,
        "measure.py": MEASURE,
    }
    write(folder, files)
    register_bar(folder, "accuracy")
    subprocess.run([sys.executable, "measure.py"], cwd=folder, check=True)
    seal(folder)
    build(folder)
    return folder
