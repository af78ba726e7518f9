"""A report folder as it stood at a git revision."""

import os
import shutil
import subprocess
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.evidence.folder import CHUNK
from nablaframe.evidence.layout import inside, is_sealable

# Objects are read raw, so that no filter or hook that a repository configures is run, and nothing is fetched.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_LINK = b"120000"


def unpack(revision: str, folder: Path, target: Path) -> Path:
    """Write `folder` as of `revision` (or what REVISION:PATH names) into the empty folder `target`."""
    if shutil.which("git") is None:
        raise UserError.at(revision, "is not a folder, and git is not installed to look it up as a revision.")
    git, environment = ["git", "-c", "core.fsmonitor=false", "-C", str(folder)], os.environ | _ENVIRONMENT
    tree = revision if ":" in revision else f"{revision}:./"
    command = [*git, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree]
    listing = subprocess.run(command, capture_output=True, env=environment)
    if listing.returncode:
        raise UserError.at(revision, "is neither a folder nor a git revision that holds this report.")
    target.mkdir()
    target = target.resolve()
    links = {}
    pipe = subprocess.PIPE
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=pipe, stdout=pipe, env=environment) as reader:
        assert reader.stdin and reader.stdout
        for line in listing.stdout.split(b"\0")[:-1]:
            fields, _, raw_name = line.partition(b"\t")
            (mode, kind, blob), name = fields.split(), os.fsdecode(raw_name)
            if kind != b"blob" or not is_sealable(name):
                continue
            reader.stdin.write(blob + b"\n")
            reader.stdin.flush()
            answer = reader.stdout.readline().split()
            if len(answer) != 3:
                raise UserError.at(revision, "is not all in this clone.", "Fetch it first.")
            size = int(answer[2])
            path = target / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode == _LINK:
                links[name] = os.fsdecode(reader.stdout.read(size))
            else:
                with path.open("wb") as file:
                    file.writelines(reader.stdout.read(min(CHUNK, size - done)) for done in range(0, size, CHUNK))
            reader.stdout.read(1)
    for name, destination in links.items():  # last, so that no file is written through one
        inside(target, name).symlink_to(destination)
    if not (target / "evidence").is_dir():
        raise UserError.at(
            revision, "has no evidence/ folder here.", "Run this in the report's folder, or give REVISION:PATH."
        )
    return target
