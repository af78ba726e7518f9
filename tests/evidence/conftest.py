import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from nablaframe.cli import main

MEASURE = '''\
"""Mean of the data."""
from nablaframe import record
import helper

numbers = [float(line) for line in open("data.txt")]
record("results/mean", {"mean": helper.mean(numbers), "n": len(numbers)}, inputs=["data.txt"])
'''


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


@dataclass
class Report:
    """A report folder that is the working directory, with the commands that its author would type."""

    root: Path
    capsys: pytest.CaptureFixture

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new).encode())

    def cli(self, *arguments, status=None):
        self.capsys.readouterr()
        outcome = Outcome(main([str(argument) for argument in arguments]), *self.capsys.readouterr())
        assert status in (None, outcome.status), outcome.text
        return outcome

    def ok(self, *arguments):
        return self.cli(*arguments, status=0).text

    def fails(self, *arguments):
        return self.cli(*arguments, status=1).text

    def python(self, *arguments, cwd=None, **environment):
        command = [sys.executable, "-B", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=cwd or self.root, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def git(self, *arguments):
        identity = ["-c", "user.name=Example", "-c", "user.email=author@example.org", "-c", "commit.gpgsign=false"]
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")

    def snapshot(self):
        return {path: path.read_bytes() for path in sorted((self.root / "evidence").rglob("*")) if path.is_file()}


@pytest.fixture
def empty(tmp_path, monkeypatch, capsys):
    root = tmp_path / "my report #2 é"
    (root / "evidence").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Report(root, capsys)


@pytest.fixture
def measured(empty):
    """One sealed result, from a script with a helper and an input."""
    empty.write("data.txt", "1\n2\n6\n")
    empty.write("helper.py", "def mean(xs):\n    return sum(xs) / len(xs)\n")
    empty.write("measure.py", MEASURE)
    empty.python("measure.py")
    empty.ok("seal")
    return empty
