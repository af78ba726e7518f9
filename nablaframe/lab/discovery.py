"""A finished discovery, as the later phases read it."""

from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.evidence.data import damaged, parse_record
from nablaframe.lab.contrasts import COMPARED_BLOCK, CONTROL_BLOCK, Boundaries, mean_contrasts, select
from nablaframe.lab.folders import read_finished
from nablaframe.lab.prompts import DISCOVERY, SUFFIX
from nablaframe.lab.vectors import Vector

SUMMARY, CAPTURES, TEMPLATE = "discovery.json", "captures.json", "predictions-template.json"


@dataclass(frozen=True)
class Discovery:
    sha256: str
    specimen_sha256: dict[str, str]
    selected: list[int]
    last_token: int
    control: Vector
    """Block 0 at the last token."""

    @classmethod
    def read(cls, folder: Path) -> "Discovery":
        """The selection must be the one that the stated rule gives on the saved activations."""
        manifest = read_finished(folder, "discover", (SUMMARY, CAPTURES, "structural-predictions.txt"))
        path = folder / SUMMARY
        fields = {"passed": bool, "selected_indices": [int], "last_token": int}
        summary = parse_record(path.read_bytes(), str(path), fields)
        captures = parse_record((folder / CAPTURES).read_bytes(), str(folder / CAPTURES), {"captures": [dict]})
        try:
            texts = [capture["prompt"]["text"] for capture in captures["captures"]]
            blocks = [capture["blocks"] for capture in captures["captures"]]
            selected = select(mean_contrasts([block[str(COMPARED_BLOCK)]["h"][-1] for block in blocks]))
            control = Boundaries(**blocks[0][str(CONTROL_BLOCK)]).last
            specimen_sha256 = dict(manifest["specimen"]["sha256"])
        except (LookupError, TypeError, ValueError):
            raise damaged(str(folder), "its captures or its manifest are incomplete") from None
        prompts = [context + SUFFIX for pair in DISCOVERY for context in pair.contexts]
        if (texts, selected) != (prompts, summary["selected_indices"]):
            problem = "does not hold the selection that the discovery prompts' captures give."
            raise UserError.at(path, problem, "Run `discover` again.")
        if not summary["passed"]:
            remedy = "Find the cause under `checks`, and run `discover` again before you interpret anything."
            raise UserError.at(path, "failed a structural check.", remedy)
        return cls(manifest["files"][SUMMARY]["sha256"], specimen_sha256, selected, summary["last_token"], control)
