"""What the three phases share: the loaded specimen, aligned prompts, the structural checks, and the record."""

import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.machine import processor, version_of
from nablaframe.lab.check import Check
from nablaframe.lab.contrasts import COMPARED_BLOCK, CONTROL_BLOCK, SAME, Capture, spread, worst
from nablaframe.lab.discovery import CAPTURES
from nablaframe.lab.folders import Results, as_json
from nablaframe.lab.prompts import MAX_TOKENS, SUFFIX, Pair, Prompt
from nablaframe.lab.specimen import PINNED, REPOSITORY, Specimen
from nablaframe.lab.vectors import Vector, largest_gap

if TYPE_CHECKING:
    from nablaframe.lab.pythia import Pythia

Summary = dict[str, Any]
"""A phase's findings, as its JSON file holds them."""

_PACKAGES = ("nablaframe", "torch", "transformers", "tokenizers", "safetensors", "huggingface_hub")
_LIMITS = (
    "The prompts share their last token. Length, position, vocabulary, punctuation and task all differ, and any of "
    "them may explain a contrast.",
    "Three units were picked from 512 on two pairs. That is exploration, and no test of significance.",
    "A unit is a coordinate. A contrast does not make it a feature, show superposition, or speak for larger models.",
    "The folders show the order in which these commands ran, and not what anyone had seen elsewhere.",
)


@dataclass(frozen=True)
class Bench:
    specimen: Specimen
    model: "Pythia"

    @classmethod
    def open(cls, artifacts: Path, specimen: Specimen) -> "Bench":
        from nablaframe.lab.pythia import Pythia  # seconds, so it waits until the inputs are known to be good

        return cls(specimen, Pythia(artifacts))

    def tokenize(self, pairs: Sequence[Pair], source: Path, last_token: int | None = None) -> list[Prompt]:
        """Two prompts for each pair. All must end in one token, which is `last_token` if that is given."""
        prompts = [
            self.model.tokenize(f"{pair.name}, context {i}", context + SUFFIX)
            for pair in pairs
            for i, context in enumerate(pair.contexts, start=1)
        ]
        wanted = prompts[0].tokens[-1].id if last_token is None else last_token
        findings = []
        for prompt in prompts:
            where, length, last = f"{source}: {prompt.name}", len(prompt.tokens), prompt.tokens[-1].id
            if length > MAX_TOKENS:
                problem = f"is {length:,} tokens with its suffix, and the limit is {MAX_TOKENS}."
                findings.append(Finding(where, problem, "Shorten it."))
            if last != wanted:
                problem = f"ends in token {last}, and the others in {wanted}."
                findings.append(Finding(where, problem, "Check the tokenizer's files. Nothing was observed."))
        if findings:
            raise UserError(*findings)
        return prompts

    def summarize(self, phase: str, captures: Sequence[Capture], earlier_controls: Sequence[Vector]) -> Summary:
        """Runs the first prompt again, and holds block 0 against itself in every prompt, earlier phases' too."""
        first = captures[0]
        again = self.model.observe(first.prompt)
        drift = max(largest_gap(first.blocks[block].whole, again.blocks[block].whole) for block in first.blocks)
        controls = [*earlier_controls, *(capture.blocks[CONTROL_BLOCK].last for capture in captures)]
        checks = [
            *worst([check for capture in captures for check in capture.checks]),
            Check("one prompt, run twice", drift, SAME),
            Check(f"block {CONTROL_BLOCK}: the last token, between prompts", spread(controls), SAME),
        ]
        return {
            "phase": phase,
            "passed": all(check.passed for check in checks),
            "checks": [asdict(check) for check in checks],
            "block": COMPARED_BLOCK,
            "largest_difference_between_prompts": spread([capture.compared for capture in captures]),
            "no_direction_within": SAME,
            "last_token": first.prompt.tokens[-1].id,
            "last_positions": {capture.prompt.name: capture.prompt.tokens[-1].position for capture in captures},
            "limits": _LIMITS,
        }

    def finish(self, results: Results, name: str, summary: Summary, captures: Sequence[Capture]) -> None:
        results.write(CAPTURES, as_json({"captures": captures}, indent=None))
        results.write(name, as_json(summary))
        results.finish(
            phase=summary["phase"],
            specimen={"repository": REPOSITORY, "is_pinned": self.specimen.commit == PINNED, **asdict(self.specimen)},
            versions={"python": platform.python_version(), **{name: version_of(name) for name in _PACKAGES}},
            processor=processor(),
            settings=self.model.settings,
        )
