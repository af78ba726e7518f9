"""The examples in the manual run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from nablaframe.cli import main

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_a_task_of_ones_own_trains_replays_and_sweeps(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    task, sweep = blocks("training.md", "python")
    Path("counting.py").write_text(task)
    Path("sweep.py").write_text(sweep)
    for line in blocks("training.md", "sh")[1].splitlines():
        assert main(shlex.split(line)[1:]) == 0
    printed = subprocess.run([sys.executable, "sweep.py"], capture_output=True, text=True, check=True).stdout
    first, second = re.findall("[0-9a-f]{64}", printed)
    assert first in capsys.readouterr().out and first != second


def test_the_meters_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    scope = {}
    exec("\n".join(blocks("meters.md", "python")), scope)
    assert len(scope["found"].same_mass) == 3
