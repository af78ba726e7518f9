"""The runtime and authors' figure scripts, as text that is safe inside a page's <script> and <style>."""

import json
import re
from functools import cache
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.publish.figures.block import suggest
from nablaframe.publish.figures.declaration import Declaration

RUNTIME = Path(__file__).parents[1] / "runtime"
# A page on disk cannot load modules, so the runtime's are joined in one scope, each after those it imports.
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_DOC_COMMENT = re.compile(r"^ */\*\*(?:[^*]|\*(?!/))*\*/\n", re.MULTILINE)
_ENDS_A_SCRIPT = re.compile(r"<(?=/script|!--)", re.IGNORECASE)


@cache
def runtime_script() -> str:
    seen: set[str] = set()
    joined: list[str] = []

    def join(name: str) -> None:
        if name not in seen:
            seen.add(name)
            text = (RUNTIME / name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(text):
                join(imported)
            joined.append(_DOC_COMMENT.sub("", _EXPORT.sub("", _IMPORT.sub("", text))))

    join("main.js")
    return _inline("".join(joined))


@cache
def runtime_style() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(RUNTIME.glob("*.css")))


def custom_script(report: Path, declaration: Declaration) -> str:
    """The declaration's script, from the report's figures/ folder."""
    name, folder = declaration.script or "", report.resolve() / "figures"
    path = (folder / name).resolve()
    if not path.is_relative_to(folder) or not path.is_file():
        known = suggest(name, sorted(script.name for script in folder.glob("*.js")))
        raise UserError.at(declaration.at, f"there is no script {name} inside figures/.", known)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError.at(f"figures/{name}", "the script is not UTF-8.", "Save it as UTF-8.") from None
    return _inline(f"Nablaframe.nextScript({json.dumps(name)});\n{{\n{text}\n}}")


def _inline(code: str) -> str:
    return '(() => {\n"use strict";\n' + _ENDS_A_SCRIPT.sub(r"\\x3c", code) + "\n})();\n"
