"""What a newcomer types first."""

import tomllib
from pathlib import Path

import pytest

from nablaframe.cli import main


def test_the_bare_command_lists_the_others(capsys):
    with pytest.raises(SystemExit, match="2"):
        main([])
    assert "start a small working report" in capsys.readouterr().err


def test_the_version_is_the_package_s(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"nablaframe {project['version']}\n"
