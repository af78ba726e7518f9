"""`python -m nablaframe.audit.install`: installs Chromium if there is none, by apt or else by Playwright's download."""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from nablaframe.audit.browser import find_chromium, is_root, launch
from nablaframe.errors import UserError


def _run(*command: str) -> bool:
    print(" ".join(command), file=sys.stderr)
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0


def _apt() -> None:
    if not shutil.which("apt-get") or not (is_root() or shutil.which("sudo")):
        return
    apt = ("apt-get",) if is_root() else ("sudo", "--non-interactive", "apt-get")
    # Ubuntu's package only stands in for a snap, which cannot read pages in /tmp or run in a container.
    if _run(*apt, "update") and subprocess.run(["apt-cache", "show", "chromium"], capture_output=True).stdout:
        _run(*apt, "install", "--yes", "--no-install-recommends", "chromium")


def _download() -> None:
    _run(sys.executable, "-m", "playwright", "install", "--no-shell", "chromium")


def main() -> int:
    try:
        with sync_playwright() as playwright:
            for install in (_apt, _download):
                if find_chromium(playwright) is None:
                    install()
            launch(playwright).close()
            print(find_chromium(playwright))
    except UserError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
