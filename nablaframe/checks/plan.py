"""What `nablaframe check` is asked, and all that can be read or refused before any weights are loaded."""

import shlex
from dataclasses import dataclass, fields
from pathlib import Path

from nablaframe.checks.prompts import read_prompts
from nablaframe.checks.text import Encoder, Numbers, Text, read_text, task_text
from nablaframe.checks.variables import NotApplicable, Variable, planted_tokens
from nablaframe.dictionaries.folder import CONFIG, WEIGHTS
from nablaframe.errors import Finding, UserError
from nablaframe.model import Source, open_model
from nablaframe.model.interface import residual_after
from nablaframe.training.run import Run
from nablaframe.zoo import TASKS, Task, load_task

WINDOW = 64
FEWEST_INSTANCES, MOST_INSTANCES = 80, 1024  # The fewest give each planted token the five rows that naming needs.
TOKENS_AN_INSTANCE = 16  # The removal check scores this many tokens for each instance that the others get.


@dataclass(frozen=True)
class Options:
    """The command's arguments, by the same names."""

    model: str
    text: Path | None = None
    instances: int = 256
    prompts: Path | None = None
    sites: tuple[str, ...] = ()
    mlps: tuple[int, ...] = ()
    dictionaries: int = 0
    """Training steps for each SAE."""
    saes: tuple[Path, ...] = ()
    twin_saes: tuple[Path, ...] = ()
    twin: str | None = None
    revision: str | None = None
    device: str = "cpu"

    @property
    def files(self) -> list[Path]:
        given = [path for path in (self.text, self.prompts) if path]
        return given + [folder / name for folder in (*self.saes, *self.twin_saes) for name in (CONFIG, WEIGHTS)]


@dataclass(frozen=True, eq=False)
class Plan:
    options: Options
    source: Source
    twin: Source | None
    """The user's own. Otherwise it is drawn from `seed`."""
    seed: int
    text: Text
    positions: tuple[int, ...]
    """Where the removal check reads the loss, in `windows` windows."""
    windows: int
    sites: tuple[str, ...]
    swapped: Variable | str
    """What the twin check swaps, or why there is nothing."""
    answered: bool
    steered: dict[int, Variable | None]
    """What the donor check steers in each MLP."""

    @property
    def command(self) -> str:
        """That repeats it. Files go by their names alone, since a report holds no path."""
        given = vars(self.options) | {"twin": self.twin and self.twin.identity.name}
        words = ["nablaframe", "check", self.source.identity.name]
        for option in fields(Options)[1:]:
            if (value := given[option.name]) != option.default:
                words.append(f"--{option.name.replace('_', '-')}")
                values = value if isinstance(value, tuple) else [value]
                words += [each.name if isinstance(each, Path) else str(each) for each in values]
        return shlex.join([*words, "--out", "again"])


def make_plan(options: Options) -> Plan:
    _refuse_mistakes(options)
    source = open_model(options.model, options.revision, options.device)
    sizes, (task, seed) = source.config, _training(source)
    twin = open_model(options.twin, device=options.device) if options.twin else None
    if twin and any(getattr(twin.config, size) != getattr(sizes, size) for size in ("vocabulary", "context", "layers")):
        raise UserError.at(options.twin, f"it is not of the same size as {options.model}, so it is not its twin.")
    sites = tuple(residual_after(int(site)) if site.isdecimal() else site for site in options.sites)
    blocks = [*options.mlps, *(int(site) for site in options.sites if site.isdecimal())]
    if outside := [block for block in blocks if not 0 <= block < sizes.layers]:
        raise UserError.at(f"block {outside[0]}", f"the model's blocks are 0 to {sizes.layers - 1}.")

    encoder: Encoder = source.tokenizer or Numbers(sizes.vocabulary, task.token_names if task else {})
    length = sizes.context + 1 if task else min(WINDOW, sizes.context + 1)
    positions = task.positions if task else tuple(range(encoder.start is not None, length - 1))
    if not positions:
        raise UserError.at(options.model, "it reads no token after its start token.")
    scored = len(positions) if task else length
    windows = min(2 * options.instances, TOKENS_AN_INSTANCE * options.instances // scored)
    if options.text:
        text = read_text(options.text, encoder, length, windows)
    elif task:
        text = task_text(task)
    else:
        raise UserError.at(options.model, "it has no task of ours to draw text from.", "Give --text FILE.")

    swapped, answered, steered = _variables(options, text, encoder, sizes.context, sizes.layers)
    sites = sites or _sites(sizes.layers)
    return Plan(options, source, twin, seed, text, positions, windows, sites, swapped, answered, steered)


def _variables(
    options: Options, text: Text, encoder: Encoder, context: int, layers: int
) -> tuple[Variable | str, bool, dict[int, Variable | None]]:
    """A source token is read by later blocks, so it is steered in the early MLPs; the token to copy, in the late."""
    if options.prompts:
        label, answered = read_prompts(options.prompts, encoder, context, options.instances)
        return label, answered, dict.fromkeys(options.mlps or (layers // 2, layers - 1), label)
    blocks = options.mlps or (0, layers - 1)
    try:
        current, copied = planted_tokens(text, options.instances)
    except NotApplicable as why:
        return str(why), False, dict.fromkeys(blocks)
    return current, True, {block: current if 2 * block < layers else copied for block in blocks}


def _sites(layers: int) -> tuple[str, str]:
    """A quarter and half of the way up: early enough that the heads which copy still read the swap."""
    if layers == 1:
        return "blocks.0.hook_resid_pre", residual_after(0)
    early = layers // 4
    return residual_after(early), residual_after(max(early + 1, layers // 2))


def _training(source: Source) -> tuple[Task | None, int]:
    """The task and seed of one of our runs."""
    if not (source.folder / "run.json").is_file():
        return None, 0
    described = Run(source.folder).description()
    task = load_task(described["task"]) if described["task"] in TASKS else None
    return task if task and task.model == source.config else None, described["seed"]


def _refuse_mistakes(options: Options) -> None:
    findings = [Finding(str(path), "no such file.") for path in options.files if not path.is_file()]
    if not FEWEST_INSTANCES <= options.instances <= MOST_INSTANCES:
        findings.append(Finding("--instances", f"it should be from {FEWEST_INSTANCES} to {MOST_INSTANCES:,}."))
    if bool(options.saes) != bool(options.twin_saes):
        remedy = "Train the twin's as the model's were trained, or let --dictionaries train all four."
        findings.append(Finding("--saes", "it and --twin-saes go together.", remedy))
    if options.saes and (options.sites or options.dictionaries):
        findings.append(Finding("--saes", "they have their own sites.", "Leave out --sites and --dictionaries."))
    if findings:
        raise UserError(*findings)
