"""Our own pages, as `make` built them: until the figures are drawn, and from a control to the next frame."""

import statistics

from timing import ROOT

from nablaframe.audit.browser import chromium
from nablaframe.audit.pages import pages_in

DRAWN = "document.documentElement.dataset.figures && performance.now()"
# Each figure's first radio button that is off, or else its first slider, moved and moved back.
ANSWERS = """async () => {
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms)), times = {};
  for (const figure of document.querySelectorAll(".nf-figure")) {
    figure.scrollIntoView();
    await pause(200);
    const input = figure.querySelector("input[type=radio]:not(:checked), input[type=range]");
    if (!input) continue;
    const start = performance.now();
    if (input.type === "radio") input.click();
    else {
      input.value = input.value === input.min ? input.max : input.min;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times[figure.dataset.figure] = performance.now() - start;
  }
  return times;
}"""


def main() -> None:
    print(f"{'':14}{'CPU':>5}{'drawn (s)':>11}{'control, median (ms)':>22}  slowest")
    with chromium() as browser:
        for path in pages_in(ROOT / "dist"):
            for slowed in (1, 4):
                page = browser.new_page()
                page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowed})
                page.goto(path.as_uri())
                drawn, times = page.wait_for_function(DRAWN).json_value() / 1000, page.evaluate(ANSWERS)
                slowest, median = max(times, key=times.get), statistics.median(times.values())
                print(f"{path.name:14}{f'÷{slowed}':>5}{drawn:11.2f}{median:22.0f}  {times[slowest]:.0f} ({slowest})")
                page.close()


if __name__ == "__main__":
    main()
