"""Starts a report: copies the starter, runs its script, and seals what that measured."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import seal

_STARTER = Path(__file__).with_name("starter")
_PARTS = ("measure.py", "site", "evidence")


def start(folder: Path) -> None:
    """The report is made in a scratch folder and moved in whole. Nothing that is there already is touched."""
    remedy = "Start the report in another folder, and copy your files into it."
    if taken := [folder / part for part in _PARTS if os.path.lexists(folder / part)]:
        raise UserError(*(Finding(str(path), "This exists already.", remedy) for path in taken))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".nablaframe-new-", dir=folder) as scratch:
        draft = Path(scratch).resolve()
        shutil.copytree(_STARTER / "site", draft / "site", copy_function=shutil.copyfile)
        shutil.copyfile(_STARTER / "measure.py", draft / "measure.py")
        environment = {**os.environ, "NABLAFRAME_REPORT": str(draft)}
        ran = subprocess.run([sys.executable, "measure.py"], cwd=draft, env=environment, capture_output=True, text=True)
        if ran.returncode:
            raise UserError.at("measure.py", f"The starter's script failed:\n{ran.stderr}")
        for part in _PARTS:
            (draft / part).rename(folder / part)
    seal(folder)
    if not os.path.lexists(folder / ".gitignore"):
        (folder / ".gitignore").write_bytes(b"dist/\n__pycache__/\n")
