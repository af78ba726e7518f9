"""The evidence release: record it, seal it, verify it, read it and compare it.

Names are imported on first use, so that `verify` starts without loading what only `record` needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nablaframe.evidence.changes import Change as Change
    from nablaframe.evidence.changes import compare as compare
    from nablaframe.evidence.data import parse_data as parse_data
    from nablaframe.evidence.deciding import add_outcome as add_outcome
    from nablaframe.evidence.deciding import register_bar as register_bar
    from nablaframe.evidence.layout import evidence_folder as evidence_folder
    from nablaframe.evidence.layout import is_data as is_data
    from nablaframe.evidence.layout import is_image as is_image
    from nablaframe.evidence.layout import is_tensors as is_tensors
    from nablaframe.evidence.log import Bar as Bar
    from nablaframe.evidence.log import LogEntry as LogEntry
    from nablaframe.evidence.manifest import Entry as Entry
    from nablaframe.evidence.manifest import Manifest as Manifest
    from nablaframe.evidence.manifest import TensorInfo as TensorInfo
    from nablaframe.evidence.manifest import check_id as check_id
    from nablaframe.evidence.pointers import leaves as leaves
    from nablaframe.evidence.pointers import pointer as pointer
    from nablaframe.evidence.pointers import resolve as resolve
    from nablaframe.evidence.pointers import split_pointer as split_pointer
    from nablaframe.evidence.provenance import Provenance as Provenance
    from nablaframe.evidence.recording import record as record
    from nablaframe.evidence.recording import record_folder as record_folder
    from nablaframe.evidence.release import Release as Release
    from nablaframe.evidence.sealing import seal as seal
    from nablaframe.evidence.staleness import script_status as script_status
    from nablaframe.evidence.tables import table_layout as table_layout
    from nablaframe.evidence.tensors import Tensor as Tensor
    from nablaframe.evidence.verification import Verification as Verification
    from nablaframe.evidence.verification import verify as verify

_NAMES = {
    "changes": ("Change", "compare"),
    "data": ("parse_data",),
    "deciding": ("add_outcome", "register_bar"),
    "layout": ("evidence_folder", "is_data", "is_image", "is_tensors"),
    "log": ("Bar", "LogEntry"),
    "manifest": ("Entry", "Manifest", "TensorInfo", "check_id"),
    "pointers": ("leaves", "pointer", "resolve", "split_pointer"),
    "provenance": ("Provenance",),
    "recording": ("record", "record_folder"),
    "release": ("Release",),
    "sealing": ("seal",),
    "staleness": ("script_status",),
    "tables": ("table_layout",),
    "tensors": ("Tensor",),
    "verification": ("Verification", "verify"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
