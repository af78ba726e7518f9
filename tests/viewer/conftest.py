import json
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest

from nablaframe.audit.browser import chromium


class Reader:
    """Works one figure of a built page."""

    def __init__(self, browser, path, figure):
        self.page, self.figure, self.errors, self.loaded = browser.new_page(), figure, [], []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.loaded.append(request.url))
        self.page.goto(Path(path).as_uri())
        self.page.wait_for_selector("html[data-figures=drawn]", state="attached")

    @property
    def root(self):
        return self.page.locator(f'[data-figure="{self.figure}"]')

    def after(self, action):
        """Does something that redraws the figure, and waits for the new drawing."""
        self.root.locator(".nf-canvas").evaluate("canvas => canvas.dataset.old = ''")
        action()
        self.root.locator(".nf-canvas:not([data-old])").wait_for(timeout=120_000)
        assert not self.errors
        return self

    def open(self, **state):
        self.page.evaluate("history.replaceState(null, '', '#')")
        return self.after(
            lambda: self.page.evaluate("hash => location.hash = hash", f"{self.figure}?{urlencode(state)}")
        )

    def type(self, name, text):
        field = self.root.locator(f'input[name="{name}"]')
        field.fill(text)
        return self.after(lambda: field.press("Enter"))

    def logits(self):
        with self.page.expect_download() as download:
            self.root.get_by_role("button", name="Save the logits").dispatch_event("click")
        return {role: np.array(rows) for role, rows in json.loads(download.value.path().read_text())["logits"].items()}

    def computed(self):
        script = "all => all.map(({ dataset }) => [dataset.computed, Number(dataset.value)])"
        return dict(self.root.locator("[data-computed]").evaluate_all(script))

    def alert(self):
        return self.root.get_by_role("alert").inner_text()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def reader_of(browser):
    return lambda path, figure: Reader(browser, path, figure)
