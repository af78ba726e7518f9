"""Installs the package outside the checkout. Its dependencies are linked from this environment, and only those that
it declares, so that the test needs no network and an undeclared import fails."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd=None, status=0):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def link_requirements(distribution, packages, extra=""):
    for requirement in map(Requirement, distribution.requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            needed = metadata.distribution(requirement.name)
            assert requirement.specifier.contains(needed.version, prereleases=True), requirement
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(needed.locate_file(top))
            link_requirements(needed, packages)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as git would carry it, ignore rules and all."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes", "build.py"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "nablaframe", folder / "nablaframe", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run(*git, *command, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_starts_builds_verifies_and_audits_a_report(repository, tmp_path, source):
    address = repository if source == "wheel" else f"git+{repository.as_uri()}"
    run(*PIP, "wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path, address)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": home, "platbase": home})
    scripts, packages = Path(paths["scripts"]), Path(paths["purelib"])
    run(*PIP, "--python", scripts / "python", "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    [installed] = metadata.distributions(name="nablaframe", path=[str(packages)])
    link_requirements(installed, packages)

    for command in ("new report", "build report --strict --tex", "verify report", "verify report/dist/index.html"):
        run(scripts / "nablaframe", *command.split(), cwd=tmp_path)
    assert "nablaframe[audit]" in run(scripts / "nablaframe", "audit", "report", cwd=tmp_path, status=1)
    if source == "wheel":
        link_requirements(installed, packages, "audit")
        run(scripts / "nablaframe", "audit", "report", cwd=tmp_path)
