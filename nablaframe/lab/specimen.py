"""The six files of Pythia-14M that the lab uses: which commit they come from, and their hashes."""

from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.data import decode, parse_json, parse_record
from nablaframe.evidence.folder import hash_file
from nablaframe.hub import cached_repository

REPOSITORY = "EleutherAI/pythia-14m"
PINNED = "94f7c35d5e9f2e9bac8ca839329f505b4d007d5d"
FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "generation_config.json",
    "model.safetensors",
)
RECEIPT = "specimen.json"
ARCHITECTURE = {
    "model_type": "gpt_neox",
    "num_hidden_layers": 6,
    "hidden_size": 128,
    "intermediate_size": 512,
    "hidden_act": "gelu",
    "use_parallel_residual": True,
}
_FETCH = "Name a new folder, and the lab downloads the model into it."


@dataclass(frozen=True)
class Specimen:
    commit: str | None
    """None for a folder that does not say where it came from."""
    revision: str | None
    """What was asked for at the download, such as `main`."""
    sha256: dict[str, str]

    def __str__(self) -> str:
        if self.commit is None:
            return f"Files of an unknown commit, which may not be the lab's pinned {PINNED[:12]}"
        standing = "the lab's pinned revision" if self.commit == PINNED else f"not the lab's pinned {PINNED[:12]}"
        return f"{REPOSITORY} at {self.commit} ({standing})"

    def require_unchanged(self, folder: Path, earlier: dict[str, str], since: str) -> None:
        remedy = f"Name the folder as it was at {since}, or start again in a new one."
        changed = [name for name in FILES if self.sha256[name] != earlier.get(name)]
        if changed:
            raise UserError(*(Finding(str(folder / name), f"has changed since {since}.", remedy) for name in changed))


def identify(folder: Path, revision: str | None = None) -> Specimen:
    """What a folder holds. With `revision`, it must be known to hold that one."""
    if not folder.is_dir():
        raise UserError.at(folder, "is not a folder.", "Give --artifacts the folder that holds the model.")
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError.at(folder, f"lacks {', '.join(missing)}.", _FETCH)
    _require_architecture(folder / "config.json")
    hashes = {name: hash_file(folder / name)[1] for name in FILES}
    if (path := folder / RECEIPT).is_file():
        receipt = parse_record(path.read_bytes(), str(path), {"commit": str, "revision": str, "sha256": {str: str}})
        specimen = Specimen(receipt["commit"], receipt["revision"], hashes)
        specimen.require_unchanged(folder, receipt["sha256"], "the download")
    else:
        place = folder.resolve()
        specimen = Specimen(place.name if cached_repository(place) == REPOSITORY else None, None, hashes)
    if revision is not None and revision not in (specimen.commit, specimen.revision):
        problem = f"holds {specimen.commit or 'an unknown commit'}, and --revision asks for {revision}."
        raise UserError.at(folder, problem, "Name a new folder, or leave out --revision to use this one.")
    return specimen


def _require_architecture(path: Path) -> None:
    """The block-0 control rests on parallel residuals, and the rest on these sizes."""
    config = parse_json(decode(path.read_bytes(), str(path)), str(path))
    if not isinstance(config, dict):
        raise UserError.at(path, "is not a model's configuration.", _FETCH)
    findings = [
        Finding(f"{path}: {key}", f"is {config.get(key)!r}, and the lab is written for {wanted!r}.", _FETCH)
        for key, wanted in ARCHITECTURE.items()
        if config.get(key) != wanted
    ]
    if findings:
        raise UserError(*findings)
