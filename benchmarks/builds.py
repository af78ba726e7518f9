"""Cold builds of one article by Nablaframe and by Quarto, and Nablaframe's time at ten times the size.

Quarto is found on PATH or in $QUARTO (`micromamba create -p DIR -c conda-forge quarto`, then DIR/bin on PATH).
It reads the values as `{{< var >}}` shortcodes, its quickest way: running Python cells would add Jupyter's time.
"""

import compileall
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nablaframe
from nablaframe.evidence import seal

WORDS = ["model", "seed", "the", "of", "result", "layer", "control", "measured", "a", "training", "and", "loss"]
FIGURE = "```figure\nid: f{0}\ntitle: Loss\ndata: curves.json#/{0}\nmark: line\nx: step\ny: loss\n```"
QUARTO_WAYS = {"Quarto, the same, as one file": True, "Quarto, the same, with a folder beside": False}
REPEATS = 3


def article(values: int, words: int, spell: Callable[[int], str], figures: int = 0) -> str:
    rng, blocks = random.Random(0), ["---\ntitle: A benchmark\n---"]
    paragraphs = values // 3
    for paragraph in range(paragraphs):
        if paragraph % 8 == 0:
            blocks.append(f"## {' '.join(rng.choices(WORDS, k=4))}")
        sentences = (f"{' '.join(rng.choices(WORDS, k=words // values))} {spell(3 * paragraph + i)}." for i in range(3))
        blocks.append(" ".join(sentences))
    return "\n\n".join([*blocks, *map(FIGURE.format, range(figures))]) + "\n"


def write_report(folder: Path, values: int, words: int, figures: int = 0) -> list[str]:
    rng = random.Random(0)
    (folder / "site").mkdir(parents=True)
    (folder / "evidence").mkdir()
    curves = [[{"step": step, "loss": rng.random()} for step in range(50)] for _ in range(figures)]
    (folder / "evidence/curves.json").write_text(json.dumps(curves))
    (folder / "evidence/results.json").write_text(json.dumps({f"v{i}": rng.random() for i in range(values)}))
    (folder / "site/index.md").write_text(article(values, words, lambda i: f"{{{{ ev.results.v{i} | pct }}}}", figures))
    seal(folder)
    return [sys.executable, "-m", "nablaframe", "build", str(folder), "--strict"]


def write_quarto(folder: Path, quarto: str, values: int, words: int, whole: bool) -> list[str]:
    rng = random.Random(0)
    folder.mkdir()
    (folder / "_quarto.yml").write_text(json.dumps({"format": {"html": {"toc": True, "embed-resources": whole}}}))
    (folder / "_variables.yml").write_text("".join(f"v{i}: '{rng.random():.1%}'\n" for i in range(values)))
    (folder / "index.qmd").write_text(article(values, words, lambda i: f"{{{{< var v{i} >}}}}"))
    return [quarto, "render", str(folder / "index.qmd"), "--quiet"]


def measure(command: list[str], repeats: int = REPEATS) -> tuple[float, float]:
    """The least wall and CPU seconds, each run in a new process."""
    runs = []
    for _ in range(repeats):
        start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        runs.append((time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used))
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs)


def main() -> None:
    compileall.compile_dir(nablaframe.__path__[0], quiet=1)  # as an installer does
    quarto = os.environ.get("QUARTO") or shutil.which("quarto")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        rows = {"Nablaframe, 8,000 words, 300 values": measure(write_report(root / "article", 300, 8000))}
        for name, whole in QUARTO_WAYS.items() if quarto else ():
            rows[name] = measure(write_quarto(root / str(whole), str(quarto), 300, 8000, whole))
        rows["Nablaframe, 500 values, 10 figures"] = measure(write_report(root / "small", 501, 8000, 10))
        rows["Nablaframe, 5,000 values, 100 figures"] = measure(write_report(root / "large", 5001, 80_000, 100), 1)
    ours = next(iter(rows.values()))
    print(f"{'':40}{'wall s':>8}{'CPU s':>8}{'wall ×':>8}{'CPU ×':>8}")
    for name, (wall, cpu) in rows.items():
        print(f"{name:40}{wall:8.2f}{cpu:8.2f}{wall / ours[0]:8.1f}{cpu / ours[1]:8.1f}")
    if not quarto:
        print("Quarto was not found on PATH or in $QUARTO, so there is no comparison.")


if __name__ == "__main__":
    main()
