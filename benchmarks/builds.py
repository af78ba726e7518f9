"""Cold builds of one article into one file, by Nablaframe and by Quarto, at our report's size and ten times that.

Quarto is found on PATH or in $QUARTO (`micromamba create -p DIR -c conda-forge quarto`, then DIR/bin on PATH).
It reads the values as `{{< var >}}` shortcodes, its quickest way: running Python cells would add Jupyter's time.
For the same reason it gets no figures, so the ratio is of prose and values alone.
"""

import compileall
import json
import os
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import NABLAFRAME, cost, first_build

import nablaframe
from nablaframe.evidence import seal

WORDS = ["model", "seed", "the", "of", "result", "layer", "control", "measured", "a", "training", "and", "loss"]
FIGURE = "```figure\nid: f{0}\ntitle: Loss\ndata: curves.json#/{0}\nmark: line\nx: step\ny: loss\n```"
WORDS_IN_ALL, VALUES, FIGURES = 12_000, 1_500, 20  # About our report.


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
    return [*NABLAFRAME, "build", str(folder), "--strict"]


def write_quarto(folder: Path, quarto: str, values: int, words: int) -> list[str]:
    rng = random.Random(0)
    folder.mkdir()
    (folder / "_quarto.yml").write_text(json.dumps({"format": {"html": {"toc": True, "embed-resources": True}}}))
    (folder / "_variables.yml").write_text("".join(f"v{i}: '{rng.random():.1%}'\n" for i in range(values)))
    (folder / "index.qmd").write_text(article(values, words, lambda i: f"{{{{< var v{i} >}}}}"))
    return [quarto, "render", str(folder / "index.qmd"), "--quiet"]


def main() -> None:
    compileall.compile_dir(nablaframe.__path__[0], quiet=1)  # as an installer does
    quarto = os.environ.get("QUARTO") or shutil.which("quarto")
    print(f"{'wall s':32}{'ours':>7}{'MB':>6}{'with figures':>14}{'Quarto':>8}{'ratio':>7}{'MB':>6}")
    for scale in (1, 10):
        values, words, figures = (scale * count for count in (VALUES, WORDS_IN_ALL, FIGURES))
        with tempfile.TemporaryDirectory() as scratch:
            root, rounds = Path(scratch), 3 if scale == 1 else 1
            ours = first_build(write_report(root / "prose", values, words), rounds=rounds)
            drawn = first_build(write_report(root / "figures", values, words, figures), rounds=rounds)
            line = f"{f'{words:,} words, {values:,} values':32}{ours.wall:7.2f}{ours.megabytes:6.0f}{drawn.wall:14.2f}"
            if quarto:
                peer = cost(write_quarto(root / "quarto", quarto, values, words), rounds=min(rounds, 2))
                line += f"{peer.wall:8.2f}{peer.wall / ours.wall:7.1f}{peer.megabytes:6.0f}"
        print(line, flush=True)
    if not quarto:
        print("Quarto was not found on PATH or in $QUARTO, so there is no comparison.")


if __name__ == "__main__":
    main()
