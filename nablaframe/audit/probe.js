/**
 * Works through a page as a reader would, and sends what it sees. It runs in a world of its own, where the page's
 * scripts can neither reach it nor change the functions that it measures with.
 */

import { readDrawing } from "./drawing.js";
import { all, centreOf, Sight } from "./sight.js";

/** @typedef {{ name: string, kind: string, options: string[] }} PlannedControl */
/** @typedef {{ id: string, controls: PlannedControl[], states: Record<string, string>[] }} PlannedFigure */
/** @typedef {{ figures: PlannedFigure[], source: string, patience: number }} Plan `patience` is in milliseconds. */

/** What scripts are meant to write. */
const WRITTEN = "script, style, noscript, #nf-status, .nf-figure, .nf-tooltip, .nf-inspector, .nf-popover";

/** @param {HTMLElement} element @param {() => boolean} holds Of its attributes. @param {number} patience */
async function until(element, holds, patience) {
  if (holds()) return true;
  return new Promise((resolve) => {
    const watcher = new MutationObserver(() => holds() && finish(true));
    const timer = setTimeout(() => finish(false), patience);
    /** @param {boolean} held */
    function finish(held) {
      watcher.disconnect();
      clearTimeout(timer);
      resolve(held);
    }
    watcher.observe(element, { attributes: true });
  });
}

/** Whether the control could be worked. @param {HTMLElement} root @param {PlannedControl} control @param {string} from @param {string} to */
function work(root, { name, kind, options }, from, to) {
  const selector = { radio: `[value="${CSS.escape(to)}"]`, select: "select", slider: "input", button: "button" }[kind];
  const [input] = /** @type {HTMLInputElement[]} */ (all(`[data-control="${CSS.escape(name)}"] ${selector}`, root));
  if (!input?.checkVisibility({ visibilityProperty: true }) || input.disabled) return false;
  if (kind === "radio") input.click();
  else if (kind === "button") {
    for (let i = options.indexOf(from); options[i] !== to; i = (i + 1) % options.length) input.click();
  } else {
    input.value = kind === "slider" ? String(options.indexOf(to)) : to;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
  return true;
}

/** @param {PlannedFigure} figure @param {number} patience @param {(message: object) => void} send */
async function visitFigure({ id, controls, states }, patience, send) {
  const roots = all(`.nf-figure[data-figure="${CSS.escape(id)}"]`, document);
  if (roots.length !== 1) return send({ figure: id, turn: 0, problem: `The page shows it ${roots.length} times.` });
  const [root] = roots;
  root.scrollIntoView({ behavior: "instant" });
  for (const [turn, state] of states.entries()) {
    /** @param {string} problem */
    const stop = (problem) => send({ figure: id, turn, problem });
    const before = states[Math.max(0, turn - 1)];
    for (const control of controls.filter(({ name }) => state[name] !== before[name])) {
      const worked = work(root, control, before[control.name], state[control.name]);
      if (!worked) return stop(`Its control “${control.name}” is missing, hidden or disabled.`);
    }
    // A figure that has more to do says that it is busy.
    await until(root, () => root.ariaBusy !== "true", patience);
    const { drawn, failed } = root.dataset;
    if (failed !== undefined) return stop(`It is not drawn: ${failed}`);
    if (root.ariaBusy === "true" || drawn === undefined) return stop("It is never drawn.");
    if (drawn !== String(new URLSearchParams(controls.map(({ name }) => [name, state[name]])))) {
      return stop(`It shows the state “${drawn}” instead.`);
    }
    send({ figure: id, turn, drawing: await readDrawing(root, turn) });
    if (turn % 16 === 15) await new Promise((resolve) => setTimeout(resolve)); // the page's own timers get their turn
  }
}

/** The pieces of a page's text. @param {Document} page */
function textOf(page) {
  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, (node) => {
    if (node instanceof Element) return node.matches(WRITTEN) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP;
    return node.nodeValue?.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP;
  });
  const pieces = [];
  while (walker.nextNode()) pieces.push(walker.currentNode.nodeValue);
  return pieces;
}

/** Each number and claim that a reader cannot see. */
function veiledProse() {
  const sight = new Sight();
  return all("data[data-ev], [data-claim]", document).flatMap((element) => {
    const text = element.textContent ?? "";
    const isNumber = element.localName === "data" && text.trim();
    const veil = sight.textVeil(element) || (isNumber && sight.cover(element, () => centreOf(element)));
    return veil ? [{ text, veil, ev: element.dataset.ev ?? "" }] : [];
  });
}

/** @param {Plan} plan @param {(json: string) => void} post */
export async function probe({ figures, source, patience }, post) {
  /** @param {object} message */
  const send = (message) => post(JSON.stringify(message));
  try {
    await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
    const page = document.documentElement;
    if (!(await until(page, () => page.dataset.figures === "drawn", patience))) throw new Error("it never drew");
    await document.fonts.ready;
    const folded = all("details:not([open])", document);
    for (const details of folded) details.setAttribute("open", "");
    // A cover that lets the pointer through is a cover all the same.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(":not(svg *), ::before, ::after, svg :not(.nf-halo) { pointer-events: auto !important }");
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame); // unfolded figures redraw

    for (const figure of figures) await visitFigure(figure, patience, send);
    const [built, shown] = [new DOMParser().parseFromString(source, "text/html"), document].map(textOf);
    send({ end: { built, shown, veiled: veiledProse(), verified: page.dataset.verified ?? "" } });
  } catch (error) {
    send({ stopped: error instanceof Error ? error.message : String(error) });
  }
}
