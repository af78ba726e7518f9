"""The cross-check between JAX devices, with a second virtual CPU standing in for an accelerator."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nablaframe.cli import main
from nablaframe.crosscheck.comparison import BOUNDS

ROOT = Path(__file__).parents[2]
TASK = """
from nablaframe.model import Config
from nablaframe.zoo import Recipe, Task
TASK = Task("tiny", Config(5, 2, 1, 4, 4, 1), Recipe(2, 2, 1), lambda random, n: random.randint(5, size=(n, 3)), (1,))
"""
SCRIPT = """
import sys
from nablaframe.cli import main
from nablaframe.crosscheck.lanes import JaxLane
plain = JaxLane.j_lens
def j_lens(lane, tokens):
    print("computed on", *(device.id for device in lane.model(tokens).devices()), file=sys.stderr)
    return plain(lane, tokens)
JaxLane.j_lens = j_lens
sys.exit(main(["crosscheck", "--task", "tiny.py", "--device", "cpu:1", "--json"]))
"""


def test_a_second_device_computes_and_agrees(tmp_path):
    (tmp_path / "tiny.py").write_text(TASK)
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "computed on 0\ncomputed on 1" in done.stderr, done.stderr
    assert [row["cases"] for row in json.loads(done.stdout)["models"]["tiny, untrained"]] == [19, 95, 16, 2]


@pytest.mark.parametrize(("device", "message"), [("cpu", "the reference itself"), ("abacus", "It has cpu:0")])
def test_a_device_that_cannot_be_compared_is_refused(device, message, capsys):
    assert main(["crosscheck", str(ROOT / "evidence/runs/modular-addition/seed-0"), "--device", device]) == 1
    assert message in capsys.readouterr().err


def test_the_command_uses_the_registered_bar():
    assert json.loads((ROOT / "evidence/bars/crosscheck.json").read_text())["at_most"] == BOUNDS
