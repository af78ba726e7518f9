"""Named random streams, so that every draw is a pure function of what it is for."""

import zlib

import numpy as np

Random = np.random.RandomState


def stream(*name: str | int) -> Random:
    """The stream with this name. NumPy has frozen `RandomState`'s draws, so twins and windows outlive its upgrades."""
    return Random([zlib.crc32(part.encode()) if isinstance(part, str) else part for part in name])
