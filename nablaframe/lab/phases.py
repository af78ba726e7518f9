"""Discover, reveal and challenge. Each checks what it is given, saves the predictions, and only then runs the model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.lab import predictions
from nablaframe.lab.bench import Bench, Summary
from nablaframe.lab.contrasts import Capture, Contrast, contrast, mean_contrasts, select
from nablaframe.lab.discovery import SUMMARY, TEMPLATE, Discovery
from nablaframe.lab.folders import Results, is_vacant, require_vacant
from nablaframe.lab.predictions import Written
from nablaframe.lab.prompts import DISCOVERY, HELD_OUT, Pair
from nablaframe.lab.specimen import Specimen, identify

Say = Callable[[str], None]


def obtain(artifacts: Path, revision: str | None, say: Say) -> Specimen:
    """Downloads into a folder that is missing or empty, and never into another."""
    if is_vacant(artifacts):
        from nablaframe.lab.download import fetch, plan

        planned = plan(revision)
        say(f"Downloading {planned}")
        fetch(planned, artifacts)
    return identify(artifacts, revision)


def discover(artifacts: Path, revision: str | None, structural_file: Path, output: Path, say: Say) -> Summary:
    findings: list[Finding] = []
    with _noting(findings):
        require_vacant(output)
    with _noting(findings):
        written = Written.read(structural_file)
        structural = predictions.structural_predictions(written)
    if findings:
        raise UserError(*findings)
    specimen = obtain(artifacts, revision, say)
    say(f"{specimen}. Loading.")
    bench = Bench.open(artifacts, specimen)
    # All eight prompts must end alike. The held-out four are tokenized for that, and not run.
    prompts = bench.tokenize((*DISCOVERY, *HELD_OUT), artifacts)[: 2 * len(DISCOVERY)]

    results = Results(output)
    results.write("structural-predictions.txt", written.raw)
    captures = [bench.model.observe(prompt) for prompt in prompts]
    means = mean_contrasts([capture.compared for capture in captures])
    selected = select(means)
    summary = {
        **bench.summarize("discover", captures, []),
        "selected_indices": selected,
        "mean_contrasts": [means[unit] for unit in selected],
        "contrasts": [asdict(row) for row in _contrasts(selected, DISCOVERY, captures)],
    }
    results.write(TEMPLATE, predictions.template(selected, structural))
    bench.finish(results, SUMMARY, summary, captures)
    return summary


def evaluate(
    artifacts: Path, discovery_folder: Path, predictions_file: Path, contexts_file: Path | None, output: Path, say: Say
) -> Summary:
    """The frozen units on the held-out pairs (reveal), or on a person's own pair of contexts (challenge)."""
    findings: list[Finding] = []
    pairs: Sequence[Pair] = HELD_OUT
    saved: dict[str, Written] = {}
    with _noting(findings):
        require_vacant(output)
    with _noting(findings):
        specimen = identify(artifacts)
    with _noting(findings):
        discovery = Discovery.read(discovery_folder)
        saved["predictions.json"] = Written.read(predictions_file)
        predicted = predictions.directions(saved["predictions.json"], discovery.selected)
    if contexts_file:
        with _noting(findings):
            saved["contexts.json"] = Written.read(contexts_file)
            pairs = [predictions.challenge_pair(saved["contexts.json"])]
    if findings:
        raise UserError(*findings)
    specimen.require_unchanged(artifacts, discovery.specimen_sha256, "discovery")
    say(f"{specimen}. Loading.")
    bench = Bench.open(artifacts, specimen)
    prompts = bench.tokenize(pairs, contexts_file or artifacts, discovery.last_token)

    results = Results(output)
    for name, written in saved.items():
        results.write(name, written.raw)
    captures = [bench.model.observe(prompt) for prompt in prompts]
    expected = dict(zip(discovery.selected, predicted, strict=True))
    summary = {
        **bench.summarize("challenge" if contexts_file else "reveal", captures, [discovery.control]),
        "discovery_sha256": discovery.sha256,
        "selected_indices": discovery.selected,
        "contrasts": [
            {**asdict(row), "predicted": expected[row.unit], "as_predicted": row.direction == expected[row.unit]}
            for row in _contrasts(discovery.selected, pairs, captures)
        ],
    }
    bench.finish(results, "challenge.json" if contexts_file else "heldout.json", summary, captures)
    return summary


@contextmanager
def _noting(findings: list[Finding]) -> Iterator[None]:
    """Collects what is wrong with one input, so that one run names it all."""
    try:
        yield
    except UserError as error:
        findings += error.findings
    except OSError as error:
        findings.append(Finding(str(error.filename), f"{error.strerror}."))


def _contrasts(units: Sequence[int], pairs: Sequence[Pair], captures: Sequence[Capture]) -> list[Contrast]:
    sides = list(zip(pairs, captures[::2], captures[1::2], strict=True))
    return [contrast(unit, pair.name, a.compared, b.compared) for unit in units for pair, a, b in sides]
