"""`nablaframe audit` as a command, and how it finds a browser."""

import json
from types import SimpleNamespace

import pytest

from nablaframe.audit import browser, install
from nablaframe.cli import main
from nablaframe.errors import UserError


def program(path, text=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with nothing on PATH, and nothing that Playwright downloaded."""
    monkeypatch.delenv(browser.SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "downloads"))
    return tmp_path


def test_the_command_ends_with_its_coverage(original, capsys):
    assert main(["audit", str(original), "--figure", "bars"]) == 0
    out, err = capsys.readouterr()
    assert "The pages agree with release" in out
    assert ["marks", "6", "with", "6", "values"] in [line.split() for line in out.splitlines()]
    assert "Not checked:\n  every figure but bars" in out
    assert err.endswith("index.html#bars\n")


def test_json_has_findings_and_coverage(report, edit, capsys):
    edit(">91.3%<", ">91.4%<")
    assert main(["audit", str(report), "--figure", "bars", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["ok"]
    assert "91.4%" in result["findings"][0]["problem"]
    assert result["coverage"]["numbers"] == 5
    edit("0.85", "0.8", "evidence/bars/accuracy.json")
    assert main(["audit", str(report), "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["where"] == "evidence/bars/accuracy.json"


def test_the_setting_comes_before_path_and_path_before_playwrights_own(bare, monkeypatch):
    playwright = SimpleNamespace(chromium=SimpleNamespace(executable_path=str(bare / "own")))
    assert browser.find_chromium(playwright) is None
    for place in ("own", "bin/google-chrome", "bin/chromium"):
        assert program(bare / place) == browser.find_chromium(playwright)
    monkeypatch.setenv(browser.SETTING, program(bare / "mine"))
    assert browser.find_chromium(playwright) == str(bare / "mine")
    monkeypatch.setenv(browser.SETTING, str(bare / "typo"))
    with pytest.raises(UserError, match="typo is not a program"):
        browser.find_chromium(playwright)


def test_a_missing_or_broken_browser_gets_a_clear_message(bare, original, capsys):
    assert main(["audit", str(original)]) == 1
    assert "Chromium was not found. Install it with `python -m nablaframe.audit.install`" in capsys.readouterr().err
    program(bare / "bin/chromium", "exit 3")
    assert main(["audit", str(original)]) == 1
    assert "chromium: did not start" in capsys.readouterr().err


@pytest.mark.parametrize(("apt_has_it", "steps"), [(True, ["update", "install"]), (False, ["update", "download"])])
def test_install_tries_apt_and_then_the_download(bare, monkeypatch, apt_has_it, steps):
    log, stand_in = bare / "log", program(bare / "stand-in")
    arrive = f'/bin/cp "{stand_in}" "{bare}/bin/chromium"'
    program(bare / "bin/apt-get", f'echo $1 >> "{log}"; if [ $1 = install ]; then {arrive}; fi')
    program(bare / "bin/apt-cache", "echo Package: chromium" if apt_has_it else "")
    monkeypatch.setattr(install.sys, "executable", program(bare / "python", f'echo download >> "{log}"; {arrive}'))
    monkeypatch.setattr(install, "is_root", lambda: True)
    monkeypatch.setattr(install, "launch", lambda _: SimpleNamespace(close=lambda: None))
    assert install.main() == install.main() == 0
    assert log.read_text().split() == steps
