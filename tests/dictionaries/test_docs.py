"""The examples of docs/dictionaries.md run as written, and show what the page says."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("evidence").symlink_to(ROOT / "evidence")
    scope, page = {}, (ROOT / "docs/dictionaries.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), scope)
    assert Path("runs/my-sae/cfg.json").is_file() and scope["found"].fvu < 0.2
    assert scope["check"].verdict == "learned" and scope["steered"].edits.keys() == {16, 256}
