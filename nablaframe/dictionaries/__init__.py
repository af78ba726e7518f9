"""Sparse autoencoders and transcoders: train them, store them as SAELens does, and read a model through them."""

from nablaframe.dictionaries.dictionary import Dictionary, Site, sae, transcoder
from nablaframe.dictionaries.folder import load, save
from nablaframe.dictionaries.jacobian import train_jacobian
from nablaframe.dictionaries.step import Recipe
from nablaframe.dictionaries.trainer import train, train_staircase

__all__ = [
    "Dictionary",
    "Recipe",
    "Site",
    "load",
    "sae",
    "save",
    "train",
    "train_jacobian",
    "train_staircase",
    "transcoder",
]
