"""Where a result is being made: the packages, the commit and the processor."""

import functools
import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nablaframe
from nablaframe.evidence.layout import OUTSIDE


@functools.cache
def version_of(module: str) -> str | None:
    try:
        return importlib.metadata.version(module)
    except importlib.metadata.PackageNotFoundError:  # its distribution has another name, as scikit-learn's does
        version = getattr(sys.modules.get(module), "__dict__", {}).get("__version__")
        return version if isinstance(version, str) else None


def packages() -> dict[str, str]:
    """The version of each installed package that has been imported."""
    names = {name for name in list(sys.modules) if name.isidentifier() and not name.startswith("_")}
    return {name: version for name in sorted(names - sys.stdlib_module_names) if (version := version_of(name))}


def _git(report: Path, *arguments: str) -> str:
    """Empty where there is no git, or no repository."""
    if shutil.which("git") is None:
        return ""
    command = ["git", "--no-optional-locks", "-c", "core.quotepath=false", "-C", str(report), *arguments]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout.decode(errors="replace")


@functools.cache
def commit(report: Path, sources: tuple[str, ...]) -> tuple[str | None, bool]:
    """The commit that is checked out, and whether these sources differ from it."""
    head = _git(report, "rev-parse", "--verify", "--quiet", "HEAD").strip() or None
    paths = [path for path in sources if not path.startswith(OUTSIDE)]
    return head, bool(head and paths and _git(report, "--literal-pathspecs", "status", "--porcelain", "--", *paths))


@functools.cache
def ignored_by_git(report: Path, paths: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_git(report, "check-ignore", "--", *paths).splitlines())


@functools.cache
def processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return " ".join(f"{model[1] if model else platform.processor()} ({platform.machine()})".split())


def seconds_running() -> float:
    return round(time.time() - nablaframe.IMPORTED_AT + nablaframe.SECONDS_BEFORE_IMPORT, 1)
