"""The runtime and authors' figure scripts, as text that is safe inside a page's <script> and <style>."""

import json
import posixpath
import re
from functools import cache
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.declaration import Declaration

RUNTIME = Path(__file__).parents[1] / "runtime"
_PACKAGE, _SHIPPED = Path(__file__).resolve().parents[2], "nablaframe/"
_IMPORT = re.compile(r"""^import \{[^}]*\} from ["']\./([\w/-]+\.js)["'];?$\n?""", re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_DOC_COMMENT = re.compile(r"^ */\*\*(?:[^*]|\*(?!/))*\*/\n", re.MULTILINE)
_ENDS_A_SCRIPT = re.compile(r"<(?=/script|!--)", re.IGNORECASE)


@cache
def runtime_script() -> str:
    return _inline(_DOC_COMMENT.sub("", _joined(RUNTIME, "main.js", "")))


@cache
def runtime_style() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(RUNTIME.glob("*.css")))


def custom_script(report: Path, declaration: Declaration) -> str:
    """The declaration's script, from the report's figures/ folder or from Nablaframe, with those that it imports."""
    name = declaration.script or ""
    is_shipped = name.startswith(_SHIPPED) and name.endswith(".js")
    folder, file = (_PACKAGE, name.removeprefix(_SHIPPED)) if is_shipped else (report.resolve() / "figures", name)
    text = _joined(folder, file, declaration.at)
    return _inline(f"Nablaframe.nextScript({json.dumps(name)});\n{text}")


def shipped_text(name: str) -> str | None:
    """Markdown that comes with Nablaframe, such as `nablaframe/viewer/figures.md`; None for any other name."""
    is_shipped = name.startswith(_SHIPPED) and name.endswith(".md")
    return _read(_PACKAGE, name.removeprefix(_SHIPPED), "") if is_shipped else None


def _joined(folder: Path, name: str, at: str) -> str:
    """A page on disk cannot load modules, so they are joined in one scope, each after those that it imports."""
    seen: set[str] = set()

    def join(name: str, at: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text, where = _read(folder, name, at), f"{folder.name}/{name}"
        imported = [join(posixpath.join(posixpath.dirname(name), other), where) for other in _IMPORT.findall(text)]
        return "".join([*imported, _EXPORT.sub("", _IMPORT.sub("", text)), "\n"])

    return join(name, at)


def _read(folder: Path, name: str, at: str) -> str:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder) or not path.is_file():
        known = suggest(name, sorted(script.name for script in folder.glob("*.js")))
        raise UserError.at(at, f"there is no script {name} inside {folder.name}/.", known)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError.at(f"{folder.name}/{name}", "the script is not UTF-8.", "Save it as UTF-8.") from None


def _inline(code: str) -> str:
    return '(() => {\n"use strict";\n' + _ENDS_A_SCRIPT.sub(r"\\x3c", code) + "\n})();\n"
