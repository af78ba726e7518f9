"""What a release's files are called, where a report's folder is, and the stated limits."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from nablaframe.errors import UserError

FORMAT = 1
MANIFEST = "manifest.json"
SUMS = "SHA256SUMS"
LOG = "decision-log/"
SOURCES = "script-text/"
SOURCE_NAME = re.compile(SOURCES + r"[0-9a-f]{64}\.txt")
SIDECAR = ".provenance"
FOLDER_SIDECAR = "folder" + SIDECAR
TAG_FILE = ".tag"
TAGS = ("judged", "recorded", "feasibility", "quoted")
OUTSIDE = "<outside>/"  # stands for the part of a path that lies outside the report folder

LINE_ENDS = "Its line ends were converted, probably by git's core.autocrlf."
KEEP_LINE_ENDS = "Put `/evidence/** -text` in .gitattributes, and check the files out again."

MAX_FILES = 200_000
MAX_DEPTH = 100  # of JSON, and of folders
MAX_DATA_BYTES = 256 << 20  # a JSON file or table, which is parsed whole
MAX_INDEX_BYTES = 64 << 20  # the manifest, SHA256SUMS, a sidecar, a log entry, a script, a tensor header

# Set while recomputing. It outranks a script's own `report=`, so that no rerun records into the real release.
SCRATCH_VARIABLE = "NABLAFRAME_SCRATCH"
PACKAGE = Path(__file__).resolve().parents[1]

# SHA256SUMS would have to escape backslashes and line ends, and a drive letter leads elsewhere on Windows.
_UNSAFE = re.compile(r"[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]|^[A-Za-z]:|^/|//|/$|^$")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|~\$|(?:__pycache__|__MACOSX|Thumbs\.db|desktop\.ini)(?:/|$))|~$")


def is_data(name: str) -> bool:
    return name.lower().endswith((".json", ".jsonl", ".ndjson", ".csv", ".tsv"))


def is_tensors(name: str) -> bool:
    return name.lower().endswith((".safetensors", ".npy", ".npz"))


def is_image(name: str) -> bool:
    return name.lower().endswith((".png", ".svg", ".jpg", ".jpeg"))


def is_bookkeeping(name: str) -> bool:
    return name.endswith((SIDECAR, TAG_FILE)) or name.startswith((LOG, SOURCES)) or name in (MANIFEST, SUMS)


def is_hidden(name: str) -> bool:
    """Secrets, caches and what editors and file browsers leave behind. `..` is hidden too."""
    return _HIDDEN.search(name) is not None


def is_sealable(name: str) -> bool:
    return _UNSAFE.search(name) is None and not is_hidden(name)


def shown(name: str) -> str:
    """A name as messages give it. A stranger's name must not drive the terminal."""
    return f"evidence/{printable(name)}"


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def source_name(sha256: str) -> str:
    return f"{SOURCES}{sha256}.txt"


def bar_file(bar: str) -> str:
    return f"bars/{bar}.json"


def subject_of(sidecar: str) -> str:
    """The result or folder that a sidecar speaks of."""
    return sidecar.removesuffix(f"/{FOLDER_SIDECAR}").removesuffix(SIDECAR)


def portable(report: Path, path: Path) -> str:
    """A resolved path as provenance holds it, with nothing of the machine in it."""
    text = path.relative_to(report).as_posix() if path.is_relative_to(report) else OUTSIDE + path.name
    return unicodedata.normalize("NFC", text)


def pick(report: Path, typed: str, subjects: Iterable[str]) -> list[str]:
    """The results that a user means by a name: with or without `evidence/` and a suffix, or a folder of them."""
    path = Path(typed).resolve()
    text = portable(report, path) if path.is_relative_to(report / "evidence") else Path(typed).as_posix()
    name = unicodedata.normalize("NFC", text).removeprefix("evidence/")
    return [
        subject
        for subject in subjects
        if name in (subject, subject.rpartition(".")[0]) or subject.startswith(f"{name}/")
    ]


def inside(report: Path, relative: str) -> Path:
    """`relative` under the resolved folder `report`, refused if it or a link on its way leads out."""
    path = report
    for part in Path(relative).parts:  # macOS leaves accents decomposed
        decomposed = path / unicodedata.normalize("NFD", part)
        path = path / part if part.isascii() or (path / part).exists() or not decomposed.exists() else decomposed
    if "\0" in relative or not Path(os.path.realpath(path)).is_relative_to(report):
        raise UserError.at(printable(relative), "leads outside the report folder.", "Put the file itself there.")
    return path


def existing_report(folder: Path | str) -> Path:
    """The resolved report folder, given itself or its evidence/."""
    report = Path(folder).resolve()
    if report.name == "evidence" and not (report / "evidence").is_dir():
        report = report.parent
    if not inside(report, "evidence").is_dir():
        raise UserError.at(folder, *_instead_of_a_report(report))
    return report


def _instead_of_a_report(path: Path) -> tuple[str, str]:
    """What `path` is, and the remedy."""
    if path.suffix.lower() in (".html", ".htm") or (path / "index.html").is_file():
        return "is a built page or site, and this needs the report folder.", "`nablaframe verify` checks it alone."
    if path.suffix.lower() == ".zip":
        return "is an archive.", "Unpack it, and name the folder."
    problem = "has no evidence/ folder." if path.is_dir() else "is not a folder."
    if (path.parent / "evidence" / MANIFEST).is_file() and path.exists():
        return problem, "Name the report folder, which is the one above it."
    return problem, "Name a report folder, or start one with `nablaframe new`."


def find_report(report: Path | str | None = None) -> Path:
    """The report that the running code writes to: the one named, else the script's, else the working directory's."""
    if named := os.environ.get(SCRATCH_VARIABLE) or report or os.environ.get("NABLAFRAME_REPORT"):
        return Path(named).resolve()
    starts = [Path.cwd()]
    main = getattr(sys.modules.get("__main__"), "__file__", None)
    if main and not is_installed(script := Path(main).resolve()) and not script.is_relative_to(PACKAGE):
        starts.insert(0, script.parent)
    for start in starts:
        if (start / "evidence").is_dir():
            return start
        for folder in (start, *start.parents):
            if (folder / "evidence" / MANIFEST).is_file() or (folder / "site" / "index.md").is_file():
                return folder
    return Path.cwd()


def evidence_folder(report: Path | str | None = None) -> Path:
    """The evidence folder that `record` writes to. Read through it, and a recomputation reads its scratch copy."""
    return find_report(report) / "evidence"


def is_installed(file: Path) -> bool:
    """Whether a Python file came with the interpreter or a package, or is the launcher of a package's command."""
    if "site-packages" in file.parts or "dist-packages" in file.parts:
        return True
    return (
        file.is_relative_to(Path(os.__file__).resolve().parent) or file.parent == Path(sys.executable).parent.resolve()
    )
