"""A GPT-2 whose every hook point can be read or edited."""

from nablaframe.model.edits import Add, Edit, Replace, ZeroAbove, ZeroAtRandom, ZeroBelow, edit_from_json
from nablaframe.model.folder import load, save
from nablaframe.model.gpt import GPT, Config
from nablaframe.model.interface import Model
from nablaframe.model.passes import Cached, Request, run, run_in_chunks, sweep
from nablaframe.model.weights import initialize, twin

__all__ = [
    "GPT",
    "Add",
    "Cached",
    "Config",
    "Edit",
    "Model",
    "Replace",
    "Request",
    "ZeroAbove",
    "ZeroAtRandom",
    "ZeroBelow",
    "edit_from_json",
    "initialize",
    "load",
    "run",
    "run_in_chunks",
    "save",
    "sweep",
    "twin",
]
