"""The `nablaframe` command. Each subcommand is a module here with `configure(parser)` and `run(args) -> int`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from nablaframe.errors import UserError

COMMANDS = {
    "new": "start a small working report",
    "seal": "hash what is in evidence/",
    "build": "verify the release and write its pages",
    "preview": "serve the report, and reload it on save",
    "verify": "check a report folder or a built page against its hashes",
    "audit": "hold the built pages against the evidence, in Chromium",
    "diff": "show what changed between two releases, value by value",
    "log": "register a bar, add a ruling, or list the decision log",
    "train": "train or resume one run",
    "replay": "retrain a run and compare hashes",
    "measure": "bring the studies up to date, training what they lack",
    "view": "write the viewer for one run",
    "ledger": "leave batches out of a run's training, and measure what changes",
    "check": "run the three checks on a model, and write their report",
    "crosscheck": "compare our model with PyTorch, or another JAX device with the CPU",
    "reader": "pack runs for a weights-only reader, or score its answers",
    "lab": "run the MLP lab",
}

EXTRAS = {
    "measure": (
        "jax",
        "equinox",
        "optax",
        "jaxtyping",
        "cpuinfo",
        "tqdm",
        "numba",
        "scipy",
        "tokenizers",
        "huggingface_hub",
    ),
    "audit": ("playwright",),
    "torch": ("torch", "transformers", "transformer_lens"),
    "cluster": ("dask", "distributed"),
}


def _version() -> str:
    from importlib.metadata import version  # slow to import

    return f"nablaframe {version('nablaframe')}"


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="nablaframe", description="Research reports in which every number can be checked."
    )
    parser.add_argument("--version", action="version", version=_version() if "--version" in argv else "")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if argv and argv[0] == name:
            module = importlib.import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.exit(2, parser.format_help())
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 all is well, 1 a finding or bad input, 2 wrong usage."""
    args = _parse(sys.argv[1:] if argv is None else argv)
    try:
        return int(args.run(args))
    except UserError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        extra = next((extra for extra, modules in EXTRAS.items() if error.name in modules), None)
        if extra is None:
            raise
        message = f"`nablaframe {args.command}` needs {error.name}. Install it: pip install 'nablaframe[{extra}]'"
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except KeyboardInterrupt:
        return 130
    print(message, file=sys.stderr)
    return 1
