"""Packs each run beside its twin and a scrambled copy, under names that say nothing."""

import hashlib
import importlib
import io
import secrets
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from string import Template

from tqdm import tqdm

from nablaframe.errors import Finding, UserError
from nablaframe.files import write_atomic
from nablaframe.model import GPT, load, twin
from nablaframe.model.dial import require_plain
from nablaframe.model.folder import folder_files
from nablaframe.model.storage import json_bytes
from nablaframe.model.weights import assemble, named_arrays, weights_hash
from nablaframe.randomness import Random, stream
from nablaframe.reader.answers import Answer
from nablaframe.reader.key import BARS, Key, Kind, Truth
from nablaframe.reader.places import READ, first_block, probe_blocks
from nablaframe.training.replay import task_of
from nablaframe.training.run import Run
from nablaframe.zoo import TASKS, Task, load_task

BRIEF = Path(__file__).with_name("brief.md")

Packed = tuple[Truth, dict[str, bytes]]


def pack(
    runs: Sequence[Path],
    out: Path,
    key_path: Path,
    tasks: Sequence[Task] = (),
    bars: Mapping[str, float] = BARS,
    secret: str | None = None,
) -> Key:
    """`tasks` are those of the runs that the zoo lacks. Whoever knows `secret` can undo the hiding."""
    _check_places(out, key_path)
    secret = secret or secrets.token_hex(16)
    random, trained = stream("reader", *secret.encode()), _opened(runs, tasks)
    packed = [each for run in tqdm(trained, "probing", unit="run", delay=3) for each in _three_models(*run, random)]
    digits, order = len(str(len(packed))), random.permutation(len(packed))
    named = {f"model-{place + 1:0{digits}}": packed[index] for place, index in enumerate(order)}
    offered = [*map(load_task, TASKS), *sorted({task.name: task for task in tasks}.values(), key=lambda t: t.name)]
    menu = {task.name: list(task.variables) for task in offered}
    key = Key(secret, bars, menu, {name: truth for name, (truth, _) in named.items()})
    blank = {name: asdict(Answer()) for name in named}
    files = {
        "README.md": _brief(menu).encode(),
        "bars.json": json_bytes(bars),
        "answers.json": json_bytes({"pack": key.id, "models": blank}),
        **{f"{name}/{file}": data for name, (_, folder) in named.items() for file, data in folder.items()},
    }
    write_atomic(key_path, key.dump())
    write_atomic(out, _zipped(files))
    return key


def _check_places(out: Path, key_path: Path) -> None:
    findings = [Finding(str(path), "it exists.", "Give a new name.") for path in (out, key_path) if path.exists()]
    if out.suffix.lower() != ".zip":
        findings.append(Finding(str(out), "a pack is one archive.", "Give a name that ends in .zip."))
    if key_path.resolve().is_relative_to(out.resolve()):
        findings.append(Finding(str(key_path), "the key must stay apart from the pack.", "Give it another place."))
    if findings:
        raise UserError(*findings)


def _opened(folders: Sequence[Path], tasks: Sequence[Task]) -> list[tuple[Task, int, GPT]]:
    opened, findings, seen = [], list[Finding](), dict[str, Path]()
    for folder in folders:
        try:
            described = Run(folder).description()
            namesakes = [task for task in tasks if task.name == described["task"]]
            same_source = (task for task in namesakes if task.source.items() <= described.items())
            task = task_of(Run(folder), next(same_source, namesakes[0] if namesakes else None))
            require_plain(task.model, f"{folder}: a pack")
            if not described["step"]:
                raise UserError.at(folder, "it has had no training.", "Leave it out: each run brings its own twin.")
            if not (folder / "model.safetensors").is_file():
                raise UserError.at(folder, "it has no weights.", "Leave it out, or train it again.")
            model = load(folder)
            if (digest := weights_hash(model)) in seen:
                raise UserError.at(folder, f"it has the same weights as {seen[digest]}.", "Give each run once.")
        except UserError as error:
            findings += error.findings
        else:
            seen[digest] = folder
            opened.append((task, described["seed"], model))
    if findings:
        raise UserError(*findings)
    return opened


def _three_models(task: Task, seed: int, model: GPT, random: Random) -> Iterator[Packed]:
    """A twin's biases are zero, which gives it away. The scrambled copy has each tensor's values, in another order."""
    arrays = named_arrays(model)
    scrambled = assemble(task.model, lambda name, shape: random.permutation(arrays[name].ravel()).reshape(shape))

    def packed(kind: Kind, each: GPT, probes: Mapping[str, Sequence[float]]) -> Packed:
        files, places = folder_files(each), {name: first_block(found) for name, found in probes.items()}
        digest = hashlib.sha256(files["model.safetensors"]).hexdigest()
        return Truth(kind, task.name, seed, asdict(task.model), digest, places, probes), files

    yield packed("trained", model, probe_blocks(task, model))
    yield packed("twin", twin(task.model, seed=seed), {})
    yield packed("scrambled", scrambled, {})


def _brief(menu: Mapping[str, Sequence[str]]) -> str:
    """It lists the whole zoo, whichever tasks were packed."""
    lines = []
    for name, variables in menu.items():
        about = importlib.import_module(f"nablaframe.zoo.{name.replace('-', '_')}").__doc__ if name in TASKS else ""
        planted = ", ".join(f"`{variable}`" for variable in variables) or "none"
        lines.append(f"- `{name}`. {f'{about} ' if about else ''}Variables: {planted}.")
    return Template(BRIEF.read_text("utf-8")).substitute(tasks="\n".join(lines), read=f"{READ:.0%}")


def _zipped(files: Mapping[str, bytes]) -> bytes:
    """Every entry has the format's earliest date, and none is compressed, so sizes follow from shapes alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()
