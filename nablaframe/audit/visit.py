"""Opens a page from disk with the network blocked, and passes on what the probe sees there.

The probe works through its whole plan by itself. Nothing here waits on the page without a time limit, since a
stranger's script may never return.
"""

import json
import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.sync_api import Browser, BrowserContext, Error, Route

from nablaframe.audit.document import Document
from nablaframe.audit.prose import quoted
from nablaframe.audit.readings import Drawing, drawing_of
from nablaframe.errors import Finding
from nablaframe.publish.figures import Figure

PATIENCE = 30  # seconds for the page to open, and for one state to be drawn
_HEIGHT = 1600
_WORLD, _BINDING = "audit", "nablaframeAudit"

State = dict[str, str]


@dataclass(frozen=True)
class Screen:
    width: int
    scheme: Literal["light", "dark"]


@dataclass(frozen=True)
class Stop:
    """One planned state of one figure: its drawing, or why there is none."""

    figure: Figure
    state: State
    drawing: Drawing | None
    problem: str


@dataclass(frozen=True)
class Ending:
    """The page once its figures have been worked. `built` and `shown` are its text without and with scripts."""

    built: list[str]
    shown: list[str]
    veiled: list[dict[str, str]]
    verified: str
    hashes: Mapping[str, str]


@cache
def _probe() -> str:
    """Its modules in one scope, each after those that it imports."""
    modules = (Path(__file__).with_name(name).read_text("utf-8") for name in ("sight.js", "drawing.js", "probe.js"))
    return re.sub(r"(?m)^(?:import [^;]*;|export )", "", "".join(modules))


class Visit:
    def __init__(self, context: BrowserContext, document: Document) -> None:
        self.findings: list[Finding] = []
        self.ending: Ending | None = None
        self._document = document
        self._messages = deque[str]()
        self._context = context
        self._home = document.path.resolve()
        self._opened = False
        context.route("**", self._route)
        context.on("weberror", lambda event: self._fault(f"A script failed: {quoted(event.error.message, 200)}."))
        self._page = context.new_page()
        self._page.on("websocket", lambda socket: self._refuse(socket.url))
        self._page.on("dialog", lambda dialog: self._fault(f"The page opens a dialog: {quoted(dialog.message)}."))
        self._page.on("dialog", lambda dialog: dialog.dismiss())

    def _fault(self, problem: str, remedy: str = "") -> None:
        self.findings.append(Finding(self._document.where, problem, remedy))

    def _refuse(self, url: str) -> None:
        self._fault(f"The page asks for {quoted(url, 200)}.", "It may load nothing but its own evidence.")

    def _route(self, route: Route) -> None:
        url = urlsplit(route.request.url)
        named = {carrier.attributes.get("data-src") for carrier in self._document.carriers}
        path = Path(url2pathname(url.path)).resolve() if url.scheme == "file" and not url.netloc else Path()
        if path == self._home and not self._opened:
            self._opened = True
            route.continue_()
        elif path.parent == self._home.with_name("data") and f"data/{path.name}" in named:
            route.continue_()
        else:
            self._refuse(route.request.url)
            route.abort("aborted")

    def _start(self, plan: Mapping[Figure, Sequence[State]], source: str) -> None:
        figures = [
            {"id": figure.declaration.id, "controls": list(map(vars, figure.controls)), "states": states}
            for figure, states in plan.items()
        ]
        given = json.dumps({"figures": figures, "source": source, "patience": 1000 * PATIENCE})
        script = f"if (window === top) {{\n{_probe()}\nprobe({given}, (json) => {_BINDING}(json));\n}}"
        session = self._context.new_cdp_session(self._page)
        session.on("Runtime.bindingCalled", lambda event: self._messages.append(event["payload"]))
        session.send("Runtime.enable")
        session.send("Page.enable")
        session.send("Runtime.addBinding", {"name": _BINDING, "executionContextName": _WORLD})
        session.send("Page.addScriptToEvaluateOnNewDocument", {"source": script, "worldName": _WORLD})
        self._page.goto(self._home.as_uri(), wait_until="commit", timeout=1000 * PATIENCE)

    def _next(self) -> dict[str, Any]:
        deadline = time.monotonic() + 2 * PATIENCE  # the probe gives up first, where it can
        while not self._messages:
            if time.monotonic() > deadline:
                return {"stopped": "it stopped answering"}
            self._page.wait_for_timeout(25)
        return dict(json.loads(self._messages.popleft()))

    def _hashes(self) -> dict[str, str]:
        asked = "() => JSON.stringify(globalThis.Nablaframe?.evidence.hashes() ?? {})"
        answer = self._page.wait_for_function(asked, timeout=1000 * PATIENCE).json_value()
        return {str(name): str(digest) for name, digest in json.loads(answer).items()}

    def stops(self, plan: Mapping[Figure, Sequence[State]], source: str) -> Iterator[Stop]:
        """`source` is the HTML to hold the page's text to. Afterwards there is an `ending`, or else a finding."""
        figures = {figure.declaration.id: figure for figure in plan}
        try:
            self._start(plan, source)
            while "figure" in (message := self._next()):
                figure, drawing = figures[message["figure"]], message.get("drawing")
                state = plan[figure][message["turn"]]
                yield Stop(figure, state, drawing and drawing_of(drawing), message.get("problem", ""))
            if "end" in message:
                self.ending = Ending(**message["end"], hashes=self._hashes())
            else:
                self._fault(f"The page could not be audited: {quoted(message['stopped'], 200)}.")
        except Error as error:
            self._fault(f"The page could not be audited: {quoted(error.message.splitlines()[0], 200)}.")


@contextmanager
def visit(browser: Browser, document: Document, screen: Screen) -> Iterator[Visit]:
    with browser.new_context(
        viewport={"width": screen.width, "height": _HEIGHT},
        color_scheme=screen.scheme,
        reduced_motion="reduce",
        offline=True,
        service_workers="block",
        accept_downloads=False,
    ) as context:
        yield Visit(context, document)
