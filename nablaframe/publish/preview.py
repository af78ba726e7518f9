"""Serves a report from memory on loopback, rebuilds it when a file changes, and tells open pages to reload."""

import gc
import mimetypes
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import Release
from nablaframe.publish.build import Options, Rendered, render
from nablaframe.publish.embed import beside
from nablaframe.publish.output import is_plain_path

_POLL_SECONDS = 0.05
_HOSTS = ("127.0.0.1", "localhost")  # any other name is another site's, pointed at this machine
_WAIT = "/.nablaframe/after/"
_BLANK = b'<!doctype html><html lang="en"><meta charset="utf-8"><title>Not built yet</title><body></body></html>'
_BANNER = (
    '<details id="nf-preview" {open} style="position:fixed;inset:auto 0 0;z-index:99;max-height:45vh;overflow:auto;'
    'padding:.6rem 1rem;background:{colour};color:#fff;font:13px/1.5 monospace"><summary>{summary}</summary>'
    '<pre style="margin:.5rem 0 0;padding:0;background:none;white-space:pre-wrap;font:inherit">{text}</pre></details>'
)
# Figures are drawn after the page loads and move what is below them, so the position is restored once more then.
_RELOADER = """<script>(async () => {
  const saved = sessionStorage.getItem("nf-scroll"), root = document.documentElement;
  sessionStorage.removeItem("nf-scroll");
  if (saved) {
    const restore = () => scrollTo(0, Number(saved));
    addEventListener("load", restore);
    new MutationObserver(restore).observe(root, { attributeFilter: ["data-figures"] });
  }
  for (;;) {
    const reply = await fetch("%s").catch(() => new Promise((go) => setTimeout(go, 1000)));
    if (reply?.status === 200) break;
  }
  sessionStorage.setItem("nf-scroll", scrollY);
  location.reload();
})()</script>"""


def _stamps(folder: Path) -> Iterator[tuple[str, int, int]]:
    try:
        for entry in list(os.scandir(folder)):
            if not entry.name.startswith("."):
                if entry.is_dir(follow_symlinks=False):
                    yield from _stamps(Path(entry.path))
                else:
                    yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
    except OSError:
        return  # gone in the middle of a save; the next look finds it


def _banner(summary: str, findings: Sequence[object], colour: str, is_open: bool) -> str:
    text = escape("\n".join(map(str, findings)))
    return _BANNER.format(open="open" * is_open, colour=colour, summary=summary, text=text)


class Preview:
    """The last site that built, and what stopped the latest build."""

    def __init__(self, folder: Path, announce: Callable[[str], None]) -> None:
        self.folder, self.announce = folder, announce
        self.site: Rendered | None = None
        self.banner, self.version = "", 0
        self.changed = threading.Condition()
        self._release: Release | None = None
        self._watched: set[str] = set()  # the scripts and inputs whose change makes a result stale
        self._text: object = None
        self._evidence: object = None

    def _evidence_stamps(self) -> object:
        paths = [self.folder / name for name in sorted(self._watched)]
        single = [(path, path.stat().st_mtime_ns) for path in paths if path.is_file()]
        return single, [sorted(_stamps(path)) for path in (self.folder / "evidence", *paths) if path.is_dir()]

    def _open(self) -> Release:
        release = Release.open(self.folder, allow_stale=True)
        records = release.ledger.records.values()
        watched = {path for record in records for path in (*record.sources, *record.inputs)}
        watched = {path for path in watched if is_plain_path(path.rstrip("/")) and not path.startswith("evidence/")}
        if watched != self._watched:
            self._watched = watched
            self._evidence = self._evidence_stamps()
        return release

    def _rebuild(self) -> None:
        errors: Sequence[object] = ()
        notes: list[Finding] = []
        try:
            self._release = self._release or self._open()
            self.site = render(self._release, Options())
            notes = self.site.notes
        except UserError as error:
            errors = error.findings
        except Exception:  # the server outlives any one save
            errors = [traceback.format_exc()]
        stale = self._release.stale if self._release else ()
        if errors:
            banner = _banner(
                "The report does not build. This is the last page that did.", [*errors, *stale], "#8c1d18", True
            )
        elif stale:
            banner = _banner("Stale results, which will stop a build", [*stale, *notes], "#6b4200", True)
        else:
            banner = _banner(f"Notes: {len(notes)}", notes, "#333842", False) if notes else ""
        told = [*map(str, [*errors, *stale])] or ["Rebuilt."]
        self.announce(
            "\n".join(told if len(told) <= 4 else [*told[:3], f"And {len(told) - 3} more, shown in the page."])
        )
        with self.changed:
            self.banner, self.version = banner, time.time_ns()
            self.changed.notify_all()

    def refresh(self, evidence_too: bool = True) -> None:
        """Rebuilds if a file has changed. The release is verified again only if one of its own has."""
        text = [sorted(_stamps(self.folder / name)) for name in ("site", "figures")]
        evidence = self._evidence_stamps() if evidence_too else self._evidence
        if evidence != self._evidence:
            self._release = None
        elif text == self._text:
            return
        self._text, self._evidence = text, evidence
        gc.disable()  # one search for garbage, once the page is told, in place of hundreds on the way
        try:
            self._rebuild()
        finally:
            gc.enable()

    def watch(self, stop: threading.Event) -> None:
        due = 0.0
        while not stop.wait(_POLL_SECONDS):
            start, version = time.monotonic(), self.version
            self.refresh(evidence_too=start >= due)
            if start >= due and version == self.version:  # a large release is looked at less often than the text
                due = start + 10 * (time.monotonic() - start)

    def page(self, name: str) -> bytes | None:
        with self.changed:
            site, extra = self.site, self.banner + _RELOADER % f"{_WAIT}{self.version}"
        if site and name in site.beside:
            try:
                return dict(beside(site.release, {name: site.beside[name]}))[name]
            except (UserError, OSError):  # changed since the last page that built
                return None
        source = site.files.get(name) if site else _BLANK if name.endswith(".html") else None
        data = source.read_bytes() if isinstance(source, Path) else source
        if data is None or not name.endswith(".html"):
            return data
        before, end, after = data.rpartition(b"</body>")
        return before + extra.encode(errors="replace") + end + after


def server(preview: Preview, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = unquote(urlsplit(self.path).path)
            name = path.removeprefix("/") or "index.html"
            if self.headers.get("Host", "").partition(":")[0] not in _HOSTS:
                self._reply(HTTPStatus.FORBIDDEN, b"", "text/plain")
            elif path.startswith(_WAIT):
                with preview.changed:
                    moved = preview.changed.wait_for(lambda: path != f"{_WAIT}{preview.version}", timeout=20)
                self._reply(HTTPStatus.OK if moved else HTTPStatus.NO_CONTENT, b"", "text/plain")
            elif (data := preview.page(name)) is None:
                self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.", "text/plain")
            else:
                self._reply(HTTPStatus.OK, data, mimetypes.guess_type(name)[0] or "application/octet-stream")

        def _reply(self, status: HTTPStatus, body: bytes, kind: str) -> None:
            with suppress(ConnectionError):  # the tab was closed
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Requests are not news."""

    return ThreadingHTTPServer((_HOSTS[0], port), Handler)
