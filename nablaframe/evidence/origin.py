"""What the running process can tell of itself: its script, local modules, arguments, packages, commit and processor."""

import functools
import importlib.metadata
import inspect
import linecache
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import nablaframe
from nablaframe.evidence.layout import OUTSIDE, PACKAGE, is_installed, portable
from nablaframe.evidence.provenance import WITHHELD

_SECRET = re.compile(r"(?i)(?:^|[-_.])(?:(?:api|access|secret)[-_]?key|token|secret|password|passwd)$")
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")


@dataclass(frozen=True)
class Origin:
    kind: str
    script: str | None = None
    texts: Mapping[str, bytes] = field(default_factory=dict)  # by path in the report folder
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


def _module_files() -> list[Path]:
    # vars(), since getattr would wake the lazy modules that some libraries keep in sys.modules.
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return sorted({path for file in files if isinstance(file, str) and (path := _own_file(file))})


@functools.cache
def _first_read(path: Path) -> tuple[bytes, bool]:
    """A file's text when we first met it, and whether it may have been edited since Python read it."""
    return path.read_bytes(), nablaframe.IMPORTED_AT < path.stat().st_mtime <= time.time()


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


def _local_modules(script: Path | None) -> list[Path]:
    """Nablaframe itself is recorded by version even when it is a checkout, but for a script's neighbours in it."""
    return [
        path
        for path in _module_files()
        if path != script and (not path.is_relative_to(PACKAGE) or (script and path.parent == script.parent))
    ]


@functools.lru_cache(maxsize=1)
def _script_origin(report: Path, script: Path, module: str | None, argv: tuple[str, ...], _modules: int) -> Origin:
    files = [script, *(path for path in _local_modules(script) if _is_local(report, script.parent, path))]
    directory = portable(report, _START_DIRECTORY)
    start = report if directory.startswith(OUTSIDE) else _START_DIRECTORY
    if not script.is_relative_to(report):
        program = [portable(report, script)]
    else:
        program = (
            ["-m", module] if module and module != "__main__" else [Path(os.path.relpath(script, start)).as_posix()]
        )
    return Origin(
        "script",
        portable(report, script),
        {_source_path(report, script.parent, path): _first_read(path)[0] for path in files},
        (*program, *_portable_arguments(report, start, argv)),
        portable(report, start),
        any(_first_read(path)[1] for path in files),
    )


def _is_local(report: Path, home: Path, path: Path) -> bool:
    """Other checkouts that were installed as editable are packages, and their text is not ours to publish."""
    return path.is_relative_to(report) or path.is_relative_to(home)


def _source_path(report: Path, home: Path, path: Path) -> str:
    return portable(report, path) if path.is_relative_to(report) else OUTSIDE + path.relative_to(home).as_posix()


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


def _notebook_origin(report: Path) -> Origin | None:
    """Only the cell that is running is kept: the rest of a session's history may hold anything."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is None:
        return None
    name = Path(shell.user_ns.get("__session__") or os.environ.get("JPY_SESSION_NAME") or "notebook").stem + ".ipynb"
    notebook, cell = portable(report, Path.cwd() / name), ""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals is shell.user_ns:
            cell = "".join(linecache.getlines(frame.f_code.co_filename))
        frame = frame.f_back
    modules = {
        portable(report, path): path.read_bytes() for path in _local_modules(None) if path.is_relative_to(report)
    }
    return Origin("notebook", notebook, {notebook: cell.encode(), **modules})


def current_origin(report: Path) -> Origin:
    if main := _main_script():
        return _script_origin(report, *main, tuple(sys.argv[1:]), len(sys.modules))
    return _notebook_origin(report) or Origin("interactive")


@functools.cache
def _version(module: str) -> str | None:
    try:
        return importlib.metadata.version(module)
    except importlib.metadata.PackageNotFoundError:  # its distribution has another name, as scikit-learn's does
        version = getattr(sys.modules.get(module), "__dict__", {}).get("__version__")
        return version if isinstance(version, str) else None


def packages() -> dict[str, str]:
    """The version of each installed package that has been imported."""
    names = {name for name in list(sys.modules) if name.isidentifier() and not name.startswith("_")}
    return {name: version for name in sorted(names - sys.stdlib_module_names) if (version := _version(name))}


@functools.cache
def commit(report: Path, sources: tuple[str, ...]) -> tuple[str | None, bool]:
    """The commit that is checked out, if git can say, and whether these sources differ from it."""
    if shutil.which("git") is None:
        return None, False

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(report), *arguments]
        return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout.decode(errors="replace")

    head = git("rev-parse", "--verify", "--quiet", "HEAD").strip() or None
    paths = [path for path in sources if not path.startswith(OUTSIDE)]
    return head, bool(head and paths and git("status", "--porcelain", "--", *paths))


@functools.cache
def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return " ".join(f"{model[1] if model else platform.processor()} ({platform.machine()})".split())


def seconds_running() -> float:
    return round(time.time() - nablaframe.IMPORTED_AT + nablaframe.SECONDS_BEFORE_IMPORT, 1)


# A long job's files may be edited before it records anything, and it may change its directory.
# So they are taken now, as `record` is imported.
_START_DIRECTORY = Path.cwd()
for _path in _module_files():
    _first_read(_path)
