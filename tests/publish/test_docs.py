import re
import shlex
from pathlib import Path

from nablaframe.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_works_as_written(tmp_path, monkeypatch, strip):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"(?ms)(?:^`([\w/.]+)`\n\n)?^(`{3,})(\w+)\n(.*?)^\2$", (DOCS / "tutorial.md").read_text("utf-8")
    )
    for name, _, language, text in blocks:
        if name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        for program, *arguments in map(shlex.split, text.splitlines() if language == "sh" else ()):
            if program == "cd":
                monkeypatch.chdir(arguments[0])
            elif arguments != ["preview"]:
                assert main(arguments) == 0
    page = strip(Path("dist/index.html").read_text("utf-8"))
    assert "On 1,000 items the cache is 4.0 times as fast (Figure 1)." in page
    assert "cached 0.55 0.52 to 0.58 plain 2.20 2.10 to 2.30" in page


def test_the_table_of_formats_is_true(draft):
    section = (DOCS / "writing.md").read_text("utf-8").partition("### Formats")[2].partition("###")[0]
    rows = re.findall(r"(?m)^\|.*? \| `(.*)` \| (.*) \|$", section)
    assert len(rows) > 10
    for example, text in rows:
        assert draft.text("= {{ " + example.replace("\\|", "|") + " }}") == f"= {text}"
