"""Figures: a declaration names evidence and fields, and from it come the embedding, the table and the audit's marks."""

from nablaframe.publish.figures.axes import Axis
from nablaframe.publish.figures.controls import Case, Control
from nablaframe.publish.figures.declaration import Declaration, declare
from nablaframe.publish.figures.figure import Figure
from nablaframe.publish.figures.marks import Mark, Point
from nablaframe.publish.figures.palette import Palette
from nablaframe.publish.figures.render import render
from nablaframe.publish.figures.scripts import custom_script, runtime_script, runtime_style
from nablaframe.publish.figures.sources import Read
from nablaframe.publish.figures.table import Table

__all__ = [
    "Axis",
    "Case",
    "Control",
    "Declaration",
    "Figure",
    "Mark",
    "Palette",
    "Point",
    "Read",
    "Table",
    "custom_script",
    "declare",
    "render",
    "runtime_script",
    "runtime_style",
]
