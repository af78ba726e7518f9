import shutil

import pytest

from nablaframe.audit.browser import chromium
from tests.audit import specimen


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """The specimen, built. Its folder's name is one that a file: address must escape."""
    return specimen.make(tmp_path_factory.mktemp("audit") / "my report #2 é")


@pytest.fixture
def report(original, tmp_path):
    return shutil.copytree(original, tmp_path / original.name)


@pytest.fixture
def edit(report):
    """Replaces the first occurrence of some text in one of the report's files."""

    def replace(old, new, file="dist/index.html"):
        text = (report / file).read_text(encoding="utf-8")
        assert old in text
        (report / file).write_bytes(text.replace(old, new, 1).encode())

    return replace


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
