/** The runtime's start: hash the evidence, check the prose, then draw. `Nablaframe` is all that it shows to scripts. */

import { statesInAddress } from "./address.js";
import { colorScale } from "./colors.js";
import { all, button, extent, html, svg, textLines, textWidth, wrap } from "./dom.js";
import { checkEmbedded, checks, hashes } from "./evidence.js";
import { PageFigure } from "./figure.js";
import { format } from "./format.js";
import { offerInspection } from "./inspector.js";
import { computed, random, worker } from "./live.js";
import { Panel } from "./panel.js";
import { checkProse } from "./prose.js";
import { scale } from "./scales.js";
import { showStatus } from "./status.js";
import { legend, symbol } from "./symbols.js";
import { explorable } from "./tooltip.js";

const SLICE = 40; // milliseconds of drawing, before the page may answer its reader

/** @type {Map<string, Draw>} */
const scripts = new Map();
let runningScript = "";

export const api = {
  kit: {
    ...{ Panel, scale, colorScale, legend, symbol, explorable },
    ...{ html, svg, button, textLines, textWidth, wrap },
    ...{ format, extent, computed, random, worker },
  },
  evidence: { hashes: () => Object.fromEntries(hashes) },
  /** Called by a figure's script, with the function that draws one state at one width. @param {Draw} draw */
  figure(draw) {
    scripts.set(runningScript, draw);
  },
  /** The build calls this at the top of each script. @param {string} name */
  nextScript(name) {
    runningScript = name;
  },
};
globalThis.Nablaframe = api;

/** @param {PageFigure[]} figures @returns {PageFigure[]} Those that the address names, in its order. */
function openAddress(figures) {
  return [...statesInAddress()].flatMap(([id, state]) => {
    const figure = figures.find(({ spec }) => spec.id === id);
    figure?.open(state);
    return figure ?? [];
  });
}

/** @param {PageFigure[]} figures */
async function drawAll(figures) {
  const widths = figures.map(({ root }) => root.clientWidth || undefined); // read together: each read costs a layout
  const drawings = [];
  let deadline = performance.now() + SLICE;
  for (const [i, figure] of figures.entries()) {
    drawings.push(figure.draw(widths[i]));
    if (performance.now() < deadline || document.hidden) continue;
    await new Promise((resolve) => setTimeout(resolve));
    deadline = performance.now() + SLICE;
  }
  await Promise.all(drawings);
}

/** @param {PageFigure[]} figures */
function keepCurrent(figures) {
  const fitAll = () => {
    for (const figure of figures) figure.fit();
  };
  const sizes = new ResizeObserver(() => requestAnimationFrame(fitAll));
  for (const { root } of figures) sizes.observe(root);
  matchMedia("print").addEventListener("change", fitAll);
  addEventListener("hashchange", () => {
    const opened = openAddress(figures);
    for (const figure of opened) figure.draw();
    opened[0]?.root.closest("figure")?.scrollIntoView();
  });
}

async function start() {
  const figures = all(".nf-figure").map((root) => new PageFigure(root, scripts));
  await checkEmbedded();
  const [prose] = await Promise.all([checkProse(), ...figures.map((figure) => figure.load())]);
  showStatus(prose);
  checks.addEventListener("change", () => showStatus(prose));
  offerInspection();

  const [first] = openAddress(figures);
  keepCurrent(figures);
  await drawAll(figures);
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  // Drawing has moved whatever the address points at. A reload keeps its own place.
  if (arrival?.type === "navigate")
    (first?.root.closest("figure") ?? document.querySelector(":target"))?.scrollIntoView();
  document.documentElement.dataset.figures = "drawn";
}

document.addEventListener("DOMContentLoaded", start);
