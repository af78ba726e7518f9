"""Research reports in which every number can be checked."""

import importlib
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nablaframe.evidence import add_outcome, evidence_folder, record, record_folder

__all__ = ["add_outcome", "evidence_folder", "record", "record_folder"]

# Provenance needs to know when a script began. What it did before importing us is counted by its CPU time.
IMPORTED_AT = time.time()
SECONDS_BEFORE_IMPORT = time.process_time()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("nablaframe.evidence"), name)
