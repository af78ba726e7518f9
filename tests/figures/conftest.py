import json

import pytest

from nablaframe.audit.browser import chromium
from nablaframe.evidence import Release, seal
from nablaframe.publish.build import build
from nablaframe.publish.figures import Figure, declare


@pytest.fixture(scope="session")
def make_report(tmp_path_factory):
    """Evidence is given as bytes, text or plain data. With `markdown`, the report is built too."""

    def make(evidence, markdown=None, scripts=()):
        report = tmp_path_factory.mktemp("report")
        files = {f"evidence/{name}": value for name, value in evidence.items()}
        files |= {f"figures/{name}": text for name, text in dict(scripts).items()}
        for name, value in (files | {"site/index.md": markdown or ""}).items():
            text = value if isinstance(value, bytes | str) else json.dumps(value)
            (report / name).parent.mkdir(parents=True, exist_ok=True)
            (report / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        seal(report)
        if markdown:
            build(report)
        return report

    return make


@pytest.fixture
def make_figure(make_report):
    def make(body, evidence):
        return Figure(declare(f"id: f\ntitle: T\n{body}", "index.md", 10), Release.open(make_report(evidence)))

    return make


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens a built page from disk, and waits for its figures. A script error fails the test."""
    contexts, errors = [], []

    def open_(path, fragment="", before=None, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        if before:
            page.add_init_script(before)
        page.goto(path.as_uri() + fragment)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("html[data-figures]", state="attached")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not errors
