"""What the running process can tell of itself: its script or notebook, its local modules and its arguments."""

import functools
import inspect
import linecache
import os
import re
import shlex
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import nablaframe
from nablaframe.evidence.layout import OUTSIDE, PACKAGE, is_hidden, is_installed, portable
from nablaframe.evidence.machine import ignored_by_git, version_of
from nablaframe.evidence.provenance import WITHHELD, without_keys

_SECRET = re.compile(r"(?i)(?:^|[-_.])(?:(?:api|access|secret)[-_]?key|token|secret|password|passwd)$")
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")


@dataclass(frozen=True)
class Origin:
    kind: str
    script: str | None = None
    texts: Mapping[str, bytes] = field(default_factory=dict)  # by path in the report folder
    watched: tuple[Path, ...] = ()  # modules whose text is not ours to publish; they are recorded as inputs
    arguments: tuple[str, ...] = ()
    directory: str = "."
    edited_while_running: bool = False

    @property
    def command(self) -> str:
        """A line to run in the report folder, which leaves the shell there."""
        line = shlex.join(["python", *self.arguments]) if self.arguments else ""
        return line if self.directory == "." or not line else f"(cd {shlex.quote(self.directory)} && {line})"


@functools.cache
def _own_file(file: str) -> Path | None:
    """The Python source file at this path, unless it is installed."""
    path = (_START_DIRECTORY / file).resolve()
    return path if path.suffix in (".py", "") and path.is_file() and not is_installed(path) else None


def _module_files() -> dict[Path, str]:
    """The file of each imported module that isn't installed, with the name of its top-level package."""
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")  # not module.__file__, which would wake lazy modules
        if isinstance(file, str) and name not in ("sitecustomize", "usercustomize") and (path := _own_file(file)):
            found[path] = name.partition(".")[0]
    return found


@functools.cache
def _first_read(path: Path) -> tuple[bytes, bool]:
    """A file's text when we first met it, and whether it may have been edited since Python read it."""
    return without_keys(path.read_bytes()), nablaframe.IMPORTED_AT < path.stat().st_mtime <= time.time()


def _main_script() -> tuple[Path, str | None] | None:
    """The script that is running, and its module's name under `python -m`. Debuggers and profilers are passed over."""
    scopes = [vars(sys.modules["__main__"])]
    frame = inspect.currentframe()
    while frame:
        scopes.append(frame.f_globals)
        frame = frame.f_back
    for scope in scopes:
        is_main = scope.get("__name__") in ("__main__", "__mp_main__")
        if is_main and (path := _own_file(scope.get("__file__") or "")) and path != PACKAGE / "__main__.py":
            return path, getattr(scope.get("__spec__"), "name", None)
    return None


def _modules(report: Path, script: Path | None) -> tuple[dict[str, Path], list[Path]]:
    """The local modules, by their path in the report, and the other modules that must be watched by hash alone."""
    home = script.parent if script else report
    local, watched = {}, []
    for path, package in sorted(_module_files().items()):
        # Nablaframe counts as a package even when it is a checkout, but for the neighbours of a script inside it.
        if path == script or (
            path.is_relative_to(PACKAGE) and not (home.is_relative_to(PACKAGE) and path.is_relative_to(home))
        ):
            continue
        if path.is_relative_to(report):
            local[portable(report, path)] = path
        elif path.is_relative_to(home):
            local[OUTSIDE + path.relative_to(home).as_posix()] = path
        elif not version_of(package):
            watched.append(path)
    # A module that its author keeps out of git is where keys live, so its text is not published. That says nothing
    # if the script is ignored too.
    reference = portable(report, script) if script else "notebook.ipynb"
    ignored = ignored_by_git(report, (reference, *local)) if local else frozenset()
    for name in list(local):
        if is_hidden(name) or (name in ignored and reference not in ignored):
            watched.append(local.pop(name))
    return local, watched


@functools.lru_cache(maxsize=1)
def _script_origin(report: Path, script: Path, module: str | None, argv: tuple[str, ...], _imported: int) -> Origin:
    local, watched = _modules(report, script)
    files = {portable(report, script): script, **local}
    start = _START_DIRECTORY if _START_DIRECTORY.is_relative_to(report) else report
    if not script.is_relative_to(report):
        program = [portable(report, script)]
    elif module and module != "__main__":
        program = ["-m", module]
    else:
        program = [Path(os.path.relpath(script, start)).as_posix()]
    return Origin(
        "script",
        portable(report, script),
        {name: _first_read(path)[0] for name, path in files.items()},
        tuple(watched),
        (*program, *_portable_arguments(report, start, argv)),
        portable(report, start),
        any(_first_read(path)[1] for path in files.values()),
    )


def _portable_arguments(report: Path, start: Path, argv: Iterable[str]) -> Iterable[str]:
    previous = ""
    for argument in argv:
        key, equals, value = argument.partition("=") if re.match(r"[-+\w.]+=", argument) else ("", "", argument)
        option = key or (previous if previous.startswith("-") and not value.startswith("-") else "")
        if _SECRET.search(option) and len(value) >= 8:
            value = WITHHELD
        elif Path(value).is_absolute() or (start != _START_DIRECTORY and value and os.path.lexists(value)):
            path = (_START_DIRECTORY / value).resolve()
            value = (
                Path(os.path.relpath(path, start)).as_posix() if path.is_relative_to(report) else portable(report, path)
            )
        yield key + equals + _URL_LOGIN.sub(f"{WITHHELD}@", value)
        previous = argument


def _notebook_origin(report: Path, scope: dict[str, Any]) -> Origin:
    """Only the cell that is running is kept: the rest of a session's history may hold anything."""
    file = scope.get("__session__") or scope.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
    notebook, cell = portable(report, Path.cwd() / f"{Path(file or 'notebook').stem}.ipynb"), ""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals is scope:
            cell = "".join(linecache.getlines(frame.f_code.co_filename))
        frame = frame.f_back
    local, watched = _modules(report, None)
    texts = {notebook: cell.encode(), **{name: path.read_bytes() for name, path in local.items()}}
    return Origin("notebook", notebook, {name: without_keys(text) for name, text in texts.items()}, tuple(watched))


def current_origin(report: Path) -> Origin:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    main = _main_script()
    if main is None:
        return _notebook_origin(report, shell.user_ns) if shell else Origin("interactive")
    if shell:  # %run, which reads a script afresh each time in one long process
        _first_read.cache_clear()
        _script_origin.cache_clear()
    found = _script_origin(report, *main, tuple(sys.argv[1:]), len(sys.modules))
    return replace(found, edited_while_running=False) if shell else found


# A long job's files may be edited before it records anything, and it may change its directory.
# So they are taken now, as `record` is imported.
_START_DIRECTORY = Path.cwd()
for _path in _module_files():
    _first_read(_path)
