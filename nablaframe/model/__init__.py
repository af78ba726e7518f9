"""Language models whose every hook point can be read or edited: our GPT-2, and others through TransformerLens."""

from nablaframe.model.dial import Dial
from nablaframe.model.edits import Add, Edit, Replace, ZeroAbove, ZeroAtRandom, ZeroBelow, edit_from_json
from nablaframe.model.folder import load, save
from nablaframe.model.gpt import GPT, Config
from nablaframe.model.interface import Model
from nablaframe.model.passes import Cached, Request, run, run_in_chunks, sweep
from nablaframe.model.source import Source, open_model, wrap
from nablaframe.model.weights import initialize, twin

__all__ = [
    "GPT",
    "Add",
    "Cached",
    "Config",
    "Dial",
    "Edit",
    "Model",
    "Replace",
    "Request",
    "Source",
    "ZeroAbove",
    "ZeroAtRandom",
    "ZeroBelow",
    "edit_from_json",
    "initialize",
    "load",
    "open_model",
    "run",
    "run_in_chunks",
    "save",
    "sweep",
    "twin",
    "wrap",
]
