"""Where a model's files are: in a folder, or at one commit of a Hugging Face repository."""

import re
from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.hub import COMMIT, cached_repository, refusing
from nablaframe.model.folder import INDEX, WEIGHTS, weight_files
from nablaframe.model.tokenizer import PAIR, SETTINGS, WHOLE

REPOSITORY = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
ADAPTER = "adapter_config.json"


@dataclass(frozen=True)
class Location:
    name: str
    folder: Path
    commit: str | None
    remote: bool

    def weights(self) -> list[Path]:
        """Fetches them if need be. It comes last, so that a model is refused before its weights are downloaded."""
        if self.remote:
            _fetch(self.name, self.commit, [path.name for path in weight_files(self.folder)])
        files = weight_files(self.folder)
        if files[0].name == WEIGHTS and not files[0].is_file():
            problem = f"it has no {WEIGHTS}. Pickled weights (.bin, .pt) can run code, and are not opened."
            remedy = "If you trust them, load the model in transformers and write a new folder with `save_pretrained`."
            raise UserError.at(self.name if self.remote else self.folder, problem, remedy)
        if missing := [path.name for path in files[1:] if not path.is_file()]:
            raise UserError.at(files[0], f"it names {', '.join(missing)}, which the folder lacks.", "Copy every shard.")
        return files


def locate(name: str | Path, revision: str | None) -> Location:
    """A folder of that name comes first, as in transformers."""
    path = Path(name).expanduser()
    if path.is_file():
        raise UserError.at(name, "it is a file.", "Give the folder that holds config.json and the weights.")
    if str(name) and path.is_dir():
        found = _local(path.resolve())
        if revision not in (None, found.commit):
            raise UserError.at(name, f"a folder has no revision {revision}.", "Leave the revision out.")
    elif isinstance(name, str) and REPOSITORY.fullmatch(name):
        folder = _fetch(name, revision, ["config.json", ADAPTER, INDEX, *WHOLE, *PAIR, *SETTINGS])
        found = Location(name, folder, folder.name, remote=True)
    else:
        raise UserError.at(name, "no such folder.", "Give a model's folder, or a name such as EleutherAI/pythia-14m.")
    if (found.folder / ADAPTER).exists():
        raise UserError.at(name, "it holds an adapter.", "Merge it into its model, and save that in a new folder.")
    if not (found.folder / "config.json").is_file():
        raise UserError.at(name, "it has no config.json.", "Give a run, or a folder that `save_pretrained` wrote.")
    return found


def _local(folder: Path) -> Location:
    if name := cached_repository(folder):
        return Location(name, folder, folder.name, remote=False)
    return Location(folder.name, folder, None, remote=False)


def _fetch(name: str, revision: str | None, files: list[str]) -> Path:
    import huggingface_hub

    where = f"{name} at {revision}" if revision else name
    remedy = "Check the name, the revision and the connection. A gated model needs `hf auth login`."
    with refusing(where, "it is not a folder here, and could not be fetched from Hugging Face", remedy):
        folder = Path(huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=files))
    if revision and COMMIT.fullmatch(revision) and folder.name != revision:
        raise UserError.at(where, f"the server answers with another commit, {folder.name}.", "Name it to use it.")
    return folder
