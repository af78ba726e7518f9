"""Times large figures: the build, the page until all is drawn, and a control until the next frame."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nablaframe.audit.browser import chromium
from nablaframe.evidence import seal
from nablaframe.publish.build import build

ANSWER = """async () => {
  const radios = [...document.querySelectorAll("#f0 input[type=radio]")], times = [];
  radios[0].scrollIntoView();
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  for (let i = 1; i <= 5; i++) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    const start = performance.now();
    radios[i % 2].click();
    await frame();
    times.push(performance.now() - start);
  }
  return times;
}"""


def cases() -> Iterator[tuple[str, str, int, int]]:
    """A name, a mark, the points in each of its two states, and the number of figures."""
    for points in (10_000, 100_000):
        yield f"{points:,} dots", "dot", points, 1
        yield f"a line of {points:,}", "line", points, 1
    yield "a table of 2,000", "table", 2000, 1
    for figures in (10, 100):
        yield f"{figures} figures", "line", 200, figures


def write_report(report: Path, mark: str, points: int, figures: int) -> None:
    rng = np.random.default_rng(0)
    (report / "evidence").mkdir()
    (report / "site").mkdir()
    blocks = []
    for i in range(figures):
        runs = [
            {"seed": seed, "x": list(range(points)), "y": rng.normal(size=points).round(4).tolist()} for seed in (0, 1)
        ]
        (report / f"evidence/{i}.json").write_text(json.dumps(runs))
        shown = "columns: [x, y, seed, index, file]" if mark == "table" else "x: x\ny: y"
        fields = f"id: f{i}\ntitle: Noise\ndata: {i}.json\nmark: {mark}\n{shown}\ncontrols: [seed]"
        blocks.append(f"```figure\n{fields}\n```\n")
    (report / "site/index.md").write_text("\n".join(["# Figures", *blocks]))
    seal(report)


def main() -> None:
    print(f"{'':20}{'build (s)':>12}{'drawn (s)':>12}{'control (ms)':>14}")
    with chromium() as browser:
        for name, mark, points, figures in cases():
            with tempfile.TemporaryDirectory() as folder:
                report = Path(folder)
                write_report(report, mark, points, figures)
                start = time.process_time()
                build(report)
                built = time.process_time() - start
                page = browser.new_page()
                page.goto((report / "dist/index.html").as_uri())
                drawn = page.wait_for_function("document.documentElement.dataset.figures && performance.now()")
                seconds, answer = drawn.json_value() / 1000, statistics.median(page.evaluate(ANSWER))
                print(f"{name:20}{built:12.2f}{seconds:12.2f}{answer:14.0f}")
                page.close()


if __name__ == "__main__":
    main()
