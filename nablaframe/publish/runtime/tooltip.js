/** Reaching marks with the pointer or the keys, and the tooltip that follows. */

import { html, svg } from "./dom.js";
import { inspectMark } from "./inspector.js";
import { swatch } from "./symbols.js";

const REACH = 24; // pixels
/** @type {HTMLElement | undefined} */
let tooltip;
const halo = svg("rect", { class: "nf-halo" });

export function hideTooltip() {
  halo.remove();
  if (tooltip) tooltip.hidden = true;
}

/** @param {About} about @param {number} x @param {number} y The place, in the window, that it points at. */
function showTooltip({ title, series, lines, link, ev }, x, y) {
  tooltip ??= document.body.appendChild(html("div", { class: "nf-tooltip", role: "status" }));
  const hint = link ? "Click to go there; Shift-click for its source" : "Click for its source";
  tooltip.replaceChildren(
    title ? html("strong", {}, series ? swatch(series) : "", title) : "",
    html("dl", {}, ...lines.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)])),
    ev ? html("small", { "aria-hidden": "true" }, hint) : "",
  );
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.max(4, Math.min(x - width / 2, document.documentElement.clientWidth - width - 4));
  const top = y - height - 16 < 0 ? y + 20 : y - height - 16;
  tooltip.style.translate = `${Math.round(left + scrollX)}px ${Math.round(top + scrollY)}px`;
}

/** @param {Target[]} targets @param {(target: Target) => number} cost @param {number} limit */
function cheapest(targets, cost, limit = Infinity) {
  let best = -1;
  targets.forEach((target, i) => {
    const price = cost(target);
    if (price < limit) [best, limit] = [i, price];
  });
  return best;
}

/** Where a key leads from target `at`. @param {string} key @param {Target[]} targets @param {number} at */
function stepped(key, targets, at) {
  if (key === "ArrowUp" || key === "ArrowDown") {
    if (at < 0) return 0;
    const [from, sign] = [targets[at], key === "ArrowUp" ? -1 : 1];
    const next = cheapest(targets, ({ x, y }) =>
      sign * (y - from.y) > 0.01 ? 4 * Math.abs(x - from.x) + Math.abs(y - from.y) : Infinity,
    );
    return next < 0 ? at : next;
  }
  const page = Math.ceil(targets.length / 20);
  const move = { ArrowRight: 1, ArrowLeft: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[key];
  return move === undefined ? undefined : Math.max(0, Math.min(at + move, targets.length - 1));
}

/**
 * Lets a reader explore a drawing: hover or the arrow keys pick a target, and a click or Enter inspects it.
 * @param {SVGSVGElement} root Its user units are pixels.
 * @param {string} name For screen readers.
 * @param {() => Target[]} listTargets
 * @param {(index: number) => void} [onPick] Told which target is picked, or -1.
 */
export function explorable(root, name, listTargets, onPick) {
  /** @type {Target[] | undefined} */
  let listed;
  const targets = () => (listed ??= listTargets());
  let picked = -1;

  /** @param {number} index */
  function pick(index) {
    picked = index;
    onPick?.(index);
    if (index < 0) return hideTooltip();
    const { x, y, width = 10, height = 10, about } = targets()[index];
    const box = { x: x - width / 2 - 2, y: y - height / 2 - 2, width: width + 4, height: height + 4 };
    const rx = targets()[index].width === undefined ? 7 : 2;
    for (const [key, value] of Object.entries({ ...box, rx })) halo.setAttribute(key, String(value));
    root.append(halo);
    const corner = root.getBoundingClientRect();
    showTooltip(about(), corner.left + x, corner.top + y - height / 2);
  }

  /** @param {MouseEvent} event */
  function pickNearest(event) {
    const corner = root.getBoundingClientRect();
    const [px, py] = [event.clientX - corner.left, event.clientY - corner.top];
    /** A point wins over the box that it lies in. @param {Target} target */
    const distance = ({ x, y, width, height = 0 }) => {
      const [dx, dy] = [Math.abs(px - x) - (width ?? 0) / 2, Math.abs(py - y) - height / 2];
      return Math.sqrt(Math.max(dx, 0) ** 2 + Math.max(dy, 0) ** 2) + (width === undefined ? 0 : 5);
    };
    const nearest = cheapest(targets(), distance, REACH);
    if (nearest !== picked || !halo.isConnected) pick(nearest);
  }

  /** @param {MouseEvent | KeyboardEvent} event */
  function activate(event) {
    if (picked < 0) return;
    const about = targets()[picked].about();
    if (!about.ev) return;
    event.preventDefault();
    if (about.link && !event.shiftKey) location.assign(about.link);
    else inspectMark(about, root, halo.getBoundingClientRect());
    hideTooltip();
  }

  root.setAttribute("tabindex", "0");
  root.setAttribute("role", "application");
  root.setAttribute("aria-roledescription", "chart");
  root.setAttribute("aria-label", `${name || "Chart"}. The arrow keys move between marks.`);
  root.addEventListener("pointermove", pickNearest);
  root.addEventListener("pointerleave", (event) => event.pointerType === "touch" || pick(-1));
  root.addEventListener("blur", () => pick(-1));
  root.addEventListener("click", (event) => {
    pickNearest(event);
    activate(event);
  });
  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return pick(-1);
    if (event.key === "Enter") return activate(event);
    const next = targets().length && !event.altKey ? stepped(event.key, targets(), picked) : undefined;
    if (next === undefined) return;
    event.preventDefault();
    pick(next);
  });
}
