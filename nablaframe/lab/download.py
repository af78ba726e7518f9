"""The download: six named files of one commit, with their sizes known first and their hashes checked after."""

import hashlib
import shutil
import tempfile
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

import huggingface_hub as hub

from nablaframe.errors import UserError
from nablaframe.evidence.folder import hash_file
from nablaframe.hub import COMMIT, refusing
from nablaframe.lab.folders import as_json
from nablaframe.lab.specimen import FILES, PINNED, RECEIPT, REPOSITORY, Specimen

MAX_BYTES = 40_000_000  # the six files come to 30.3 MB


@dataclass(frozen=True)
class Remote:
    name: str
    size: int
    etag: str
    """The Hub's hash: SHA-256 for a large file, and git's SHA-1 for the others."""

    def matches(self, data: bytes) -> bool:
        blob = hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False)
        return len(data) == self.size and self.etag in (hashlib.sha256(data).hexdigest(), blob.hexdigest())


@dataclass(frozen=True)
class Plan:
    revision: str
    commit: str
    files: tuple[Remote, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def __str__(self) -> str:
        rows = [f"{file.size:>12,}  {file.name}" for file in self.files]
        return "\n".join([f"{REPOSITORY} at {self.commit}:", *rows, f"{self.size:>12,}  bytes in all"])


def _asking(revision: str) -> AbstractContextManager[None]:
    remedy = "Nothing was put in its place. Choose with --revision (such as main), or give --artifacts a copy."
    return refusing(f"{REPOSITORY} at {revision}", "could not be fetched", remedy)


def plan(revision: str | None) -> Plan:
    """Asks for sizes and hashes, and fetches no file."""
    revision = PINNED if revision is None else revision
    where, commit, files = f"{REPOSITORY} at {revision}", revision, []
    for name in FILES:
        with _asking(revision):
            found = hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, name, revision=commit))
        if found.size is None or not found.etag or not COMMIT.fullmatch(found.commit_hash or ""):
            raise UserError.at(where, f"the server does not state the size, hash and commit of {name}.")
        if COMMIT.fullmatch(commit) and found.commit_hash != commit:
            problem = f"the server answers with another commit, {found.commit_hash}."
            raise UserError.at(where, problem, "If you want that one, name it with --revision.")
        commit = str(found.commit_hash)  # a branch may move between two files
        files.append(Remote(name, found.size, found.etag))
    result = Plan(revision, commit, tuple(files))
    if result.size > MAX_BYTES:
        raise UserError.at(where, f"is {result.size:,} bytes, and the lab downloads {MAX_BYTES:,} at most.")
    return result


def fetch(planned: Plan, folder: Path) -> None:
    """Fills a vacant folder, once all six files have arrived whole."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for file in planned.files:
            with _asking(planned.revision):
                hub.hf_hub_download(REPOSITORY, file.name, revision=planned.commit, local_dir=scratch)
            if not file.matches((scratch / file.name).read_bytes()):
                raise UserError.at(file.name, "does not have the hash that the server stated.", "Try again.")
        specimen = Specimen(planned.commit, planned.revision, {name: hash_file(scratch / name)[1] for name in FILES})
        (scratch / RECEIPT).write_bytes(as_json(asdict(specimen)))
        folder.mkdir(parents=True, exist_ok=True)
        for name in (RECEIPT, *FILES):
            shutil.move(scratch / name, folder / name)
