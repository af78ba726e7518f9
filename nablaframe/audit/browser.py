"""Finds Chromium and starts it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Error, Playwright, sync_playwright

from nablaframe.errors import UserError

SETTING = "NABLAFRAME_CHROMIUM"
NO_SANDBOX = "NABLAFRAME_NO_SANDBOX"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    # Name look-ups and WebRTC would get past a context that is offline.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def find_chromium(playwright: Playwright) -> str | None:
    """The one that the setting names, else one on PATH, else Playwright's own."""
    if named := os.environ.get(SETTING):
        if found := shutil.which(Path(named).expanduser()):
            return str(found)
        raise UserError.at(SETTING, f"{named} is not a program.", "Give the path of Chromium or Chrome, or unset it.")
    return next(filter(None, map(shutil.which, (*_NAMES, playwright.chromium.executable_path))), None)


def launch(playwright: Playwright) -> Browser:
    path = find_chromium(playwright)
    if path is None:
        remedy = (
            f"Install it with `python -m nablaframe.audit.install`, or set {SETTING} to Chromium's or Chrome's path."
        )
        raise UserError.at("", "Chromium was not found.", remedy)
    # Playwright turns the sandbox off unless asked, and these may be strangers' pages. It never starts as root.
    sandboxed = not is_root() and not os.environ.get(NO_SANDBOX)
    try:
        return playwright.chromium.launch(executable_path=path, args=_FLAGS, chromium_sandbox=sandboxed)
    except Error as error:
        if sandboxed and "sandboxing failed" in error.message:
            remedy = f"For pages that you trust, or inside a container, set {NO_SANDBOX}=1."
            raise UserError.at(path, "cannot start its sandbox on this system.", remedy) from None
        remedy = f"Run it with --headless to see why, or set {SETTING} to another Chromium."
        raise UserError.at(path, "did not start.", remedy) from None


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright, closing(launch(playwright)) as browser:
        yield browser
