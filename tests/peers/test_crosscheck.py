"""The cross-check against PyTorch: it passes on a trained model, and fails on a slightly different one."""

import json
from pathlib import Path

from nablaframe.cli import main
from nablaframe.crosscheck import pytorch

RUN = str(Path(__file__).parents[2] / "evidence/runs/modular-addition/seed-0")


def test_each_task_agrees(capsys):
    assert main(["crosscheck", "--json"]) == 0
    models = json.loads(capsys.readouterr().out)["models"]
    assert len(models) == 3
    for hooks, edits, *_ in models.values():
        assert edits["cases"] == 5 * hooks["cases"] and 0 < edits["largest"] < 1e-4


def test_a_run_agrees_but_not_with_another_activation(capsys, monkeypatch):
    assert main(["crosscheck", RUN]) == 0
    assert "BEYOND" not in capsys.readouterr().out
    lane = pytorch.TorchLane
    monkeypatch.setattr(pytorch, "TorchLane", lambda model: lane(model, activation_function="quick_gelu"))
    assert main(["crosscheck", RUN]) == 1
    assert capsys.readouterr().out.count("BEYOND") == 4
