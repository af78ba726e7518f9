"""A report with one of each kind of chart, over seeded made-up evidence."""

import json
import math

import numpy as np
from safetensors.numpy import save

CHARTS = {
    "bands": """
data: runs/{model}/seed-{seed}/log.csv
mark: line
x: step
y: loss
series: model
over: seed
axes: {y: {scale: log, label: Held-out loss (nats)}}
""",
    "strips": """
data: removal.json#/rows
facet: task
wide: true
axes: {x: {scale: log, label: Loss change (nats)}, y: {scale: category}}
labels: {draws: Random draws, weak.loss: Weak removal, strongest: Strongest}
styles: {draws: {color: grey, size: small}}
layers:
  - {mark: dot, x: draws, y: seed}
  - {mark: dot, x: [weak.loss, strongest], y: seed}
""",
    "edges": """
data: edges.json#/{seed}/{edge}/{model}
mark: bar
x: rate
y: edge
series: model
low: ci.0
high: ci.1
controls: [{field: seed}]
axes: {x: {format: pct, domain: [0, 1], label: Share that follows}}
""",
    "columns": """
data: edges.json#/{seed}/{edge}/{model}
where: {model: {not: "null"}}
mark: bar
x: edge
y: rate
series: model
over: seed
spread: sd
axes: {y: {format: pct(0)}}
""",
    "steering": """
data: steering.json
controls: [{field: seeds.block, label: Block}]
axes: {x: {scale: log, label: Units swapped}, y: {format: pct, label: Predictions that follow}}
labels: {seeds.neurons: Neurons, seeds.latents: Latents, seeds.donor: Donor patch}
layers:
  - {mark: line, x: seeds.k, y: [seeds.neurons, seeds.latents]}
  - {mark: rule, y: seeds.donor}
""",
    "scrubber": """
data: formation.jsonl
mark: line
x: step
y: [accuracy, probe, swap.0, swap.1]
controls: [{field: seed, type: select}, {field: step, play: true, default: 5000}]
axes: {y: {format: pct, domain: [0, 1]}}
""",
    "verdicts": """
data: verdicts.json
mark: dot
x: seed
y: bar
series: met
link: "#sec-{section}"
labels: {true: Met, false: Not met}
axes: {x: {scale: category}, y: {label: ""}}
""",
    "scatter": """
data: runs/{model}/seed-{seed}/log.csv
mark: dot
x: loss
y: gap
series: model
show: [seed, step]
""",
    "histogram": """
data: runs/{model}/seed-*/log.csv
mark: histogram
x: gap
series: model
""",
    "attention": """
data: tensors.safetensors#pattern
dims: [head, query, key]
mark: heatmap
x: key
y: query
controls: [{field: head, type: slider}]
""",
    "weights": """
data: tensors.safetensors#weights
mark: heatmap
x: column
y: row
""",
    "confusion": """
data: edges.json#/0/{edge}/{model}
mark: heatmap
x: model
y: edge
value: rate
axes: {color: {format: pct(0)}}
""",
    "names": """
data: names.json
mark: dot
x: name
y: score
low: low
high: high
""",
    "sortable": """
data: names.json
mark: table
columns: [name, score, count]
formats: {score: pct}
labels: {count=9007199254740993: Many}
""",
}
NAMES = ["</script><b>x</b>", "=1+1", "a \\| b, *c*", "{{ 1 }}", "Llama-3.1-70B-Instruct", "model 10", "model 9", "é"]


def evidence():
    rng = np.random.default_rng(0)
    files = {}
    for model, floor in (("trained", 0.02), ("twin", 2.0)):
        for seed in range(3):
            lines = [
                f"{step},{floor + 4 * math.exp(-step / (1500 + 700 * seed))},{rng.normal(floor / 2, 0.5)}"
                for step in range(0, 20001, 500)
            ]
            files[f"runs/{model}/seed-{seed}/log.csv"] = "\n".join(["step,loss,gap", *lines]).encode()
    removal = [
        {"task": task, "seed": seed, "weak": {"loss": weak * (1 + seed)}, "strongest": 4.0 + seed}
        | {"draws": (0.3 * rng.lognormal(0, 0.2, 20)).tolist()}
        for task, weak, seeds in (("Induction", 0.002, (0, 2, 3)), ("Addition", 0.1, range(4)), ("Two-hop", 1, (0, 1)))
        for seed in seeds
    ]
    rates = {"carry": (0.95, 0.4, 0.03), "hop": (0.5625, 0.06, 0.05)}
    edges = {
        str(seed): {
            edge: {
                model: {"rate": rate - seed / 200, "ci": [rate - seed / 200 - 0.02, rate - seed / 200 + 0.03]}
                for model, rate in zip(("trained", "twin", "null"), rates[edge], strict=True)
            }
            for edge in rates
        }
        for seed in (2, 0, 1)
    }
    ks = [2**power for power in range(9)]
    steering = [
        {"block": block, "k": ks, "donor": 0.99 - block / 4}
        | {"neurons": [(k / 256) ** 2 for k in ks], "latents": [k / (k + 4 + 9 * block) for k in ks]}
        for block in (0, 1)
    ]

    def rise(step, at):
        return 1 / (1 + math.exp((at - step) / 700))

    formation = [
        {"seed": seed, "step": step, "accuracy": rise(step, 4000 + seed * 900), "probe": 0.9 * rise(step, 6000)}
        | {"swap": [0.1 * rise(step, 2000), math.nan if step == 8000 else 0.8 * rise(step, 7000)]}
        for seed in range(2)
        for step in range(0, 10001, 500)
    ]
    bars = ("The twin's carry is at least ten points above its null", "Weak removal costs less than all draws")
    verdicts = [
        {"bar": bar, "seed": seed, "met": (seed + i) % 4 > 0, "section": "end"}
        for i, bar in enumerate(bars)
        for seed in range(9)
    ]
    names = [
        {
            "name": name,
            "score": score,
            "low": score - 0.05,
            "high": score + 0.04,
            "count": 9007199254740993 * (i == 2) or None,
        }
        for i, (name, score) in enumerate(zip(NAMES, rng.uniform(0.2, 0.9, len(NAMES)).tolist(), strict=True))
    ]
    data = {"removal": {"rows": removal}, "edges": edges, "steering": {"seeds": steering}, "verdicts": verdicts}
    files |= {f"{name}.json": json.dumps(value).encode() for name, value in (data | {"names": names}).items()}
    files["formation.jsonl"] = "\n".join(map(json.dumps, formation)).encode()
    pattern = np.tril(rng.uniform(size=(2, 12, 12))).astype(np.float16)
    files["tensors.safetensors"] = save({"pattern": pattern, "weights": rng.normal(size=(64, 80)).astype(np.float32)})
    return files


def block(name, body):
    return f"```figure\nid: {name}\ntitle: The {name}\ncaption: Made up for a test.\n{body.strip()}\n```\n"


PROSE = """# Gallery

The hop follows {{ ev.edges["0"].hop.trained.rate | pct }} of the time, which is
{{ (ev.edges["0"].hop.trained.rate - ev.edges["0"].hop.twin.rate) | points }} points above the twin.
{% claim ev.edges["0"].hop.trained.rate > ev.edges["0"].hop.twin.rate %}Training matters.{% endclaim %}
The count is {{ ev.names[2].count }}. [Try it](#edges?seed=2).

"""
MARKDOWN = PROSE + "\n".join(block(*chart) for chart in CHARTS.items()) + "\n## The end {#sec-end}\n"
