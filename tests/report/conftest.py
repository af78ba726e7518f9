from pathlib import Path

import pytest

from nablaframe.audit.browser import chromium
from tests.report.copies import built_copy


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """Our own report, built with --strict."""
    return built_copy(Path(__file__).parents[2], tmp_path_factory.mktemp("report"), strict=True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
