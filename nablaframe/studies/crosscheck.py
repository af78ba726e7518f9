"""Our model against the PyTorch back end on each specimen, beside a control with another GELU."""

from nablaframe import add_outcome, record
from nablaframe.crosscheck.comparison import WINDOWS, Reference
from nablaframe.crosscheck.lanes import JaxLane
from nablaframe.crosscheck.pytorch import TorchLane
from nablaframe.model import load
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.zoo import load_task

NAME = "results/crosscheck.json"

catalog = Catalog()
bounds, rows = catalog.bar("crosscheck")["at_most"], []
inputs = [catalog.open("results/specimens.json")]
for name in catalog.bar("selection")["accuracy"]:
    seed = catalog.specimen(name)
    inputs.append(catalog.open(f"{run_name(name, seed)}/model.safetensors"))
    model = load(inputs[-1].parent)
    reference = Reference(JaxLane.on("cpu", model), load_task(name))
    found = reference.compare(TorchLane(model), bounds)
    control = reference.compare(TorchLane(model, activation_function="gelu"), bounds)
    rows += [
        {"task": name, "seed": seed, **vars(each), "control": wrong.largest, "control_met": wrong.met}
        for each, wrong in zip(found, control, strict=True)
    ]

passed = all(row["met"] for row in rows)
value = {"windows": WINDOWS, "passed": passed, "rows": rows}
record(NAME, value, inputs=inputs, bars=["crosscheck"], quick=False, tolerance=min(bounds.values()))
add_outcome("crosscheck", passed, results=[NAME])
