"""Builds this repository's report into dist/. It takes the options of `nablaframe build`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).parent
    own_python = here / ".venv" / "bin" / "python"
    if own_python.exists() and Path(sys.prefix).resolve() != (here / ".venv").resolve():
        os.execv(own_python, [str(own_python), *sys.argv])  # `make` installs the libraries there

    from nablaframe.cli import main

    sys.exit(main(["build", os.path.relpath(here), "--strict", *sys.argv[1:]]))
