/** Axes, laid out for the width at hand, so that no label overlaps another or is cut off. */

import { extent, LINE_HEIGHT, svg, textLines, textWidth, wrap } from "./dom.js";
import { scale } from "./scales.js";

/** Up to this many categories, each keeps its label. */
export const FEW_CATEGORIES = 24;
const TICK_GAP = 8;

/** @param {string[]} texts */
export function widest(texts) {
  return Math.max(0, extent(texts.map((text) => textWidth(text)))[1]);
}

/** Every n-th tick, so that each has `room` pixels. @param {Scale} axis @param {number} room */
function thinned({ ticks, band }, room) {
  const needed = Math.ceil(room / band - 0.01);
  const stride = [1, 2, 4, 5, 10, 20, 50, 100].find((round) => round >= needed) ?? needed;
  return ticks.filter((_, i) => i % stride === 0);
}

/** @param {SVGElement} label */
function tickOf(label) {
  return svg("g", { class: "nf-tick" }, label);
}

/**
 * @param {AxisOptions} options
 * @param {number} top
 * @param {number} height The plot's height, unless its rows need more.
 * @param {number} room The most that the labels may take from the width.
 */
export function leftAxis(options, top, height, room) {
  const labels = options.scale === "category" ? (options.labels ?? options.categories ?? []) : [];
  const wraps = Boolean(options.row) || labels.length <= FEW_CATEGORIES;
  const tallest = wraps ? Math.max(1, ...labels.map((label) => wrap(label, room).length)) : 0;
  const row = Math.max(options.row ?? 0, tallest && tallest * LINE_HEIGHT + 6);
  const bottom = top + Math.max(height, labels.length * row);
  const axis = scale(options, bottom, top);
  const ticks = (axis.band ? thinned(axis, LINE_HEIGHT + 2) : axis.ticks).map(({ at, text }) => ({
    at,
    lines: wraps ? wrap(text, room) : [text],
  }));
  const width = Math.min(room, widest(ticks.flatMap((tick) => tick.lines))) + 1;
  const element = svg("g", { "data-axis": "y", "text-anchor": "end" });
  for (const { at, lines } of ticks) {
    element.append(tickOf(textLines(lines, width, at - ((lines.length - 1) * LINE_HEIGHT) / 2, room)));
  }
  return { axis, element, left: width + TICK_GAP, bottom };
}

/**
 * @param {AxisOptions} options @param {number} left @param {number} right
 * @param {number} width The panel's width, which the labels must stay within.
 * @param {number} top
 */
export function bottomAxis(options, left, right, width, top, name = "x") {
  let axis = scale(options, left, right);
  const texts = axis.ticks.map((tick) => tick.text);
  const overhang = Math.max(0, widest([texts[0] ?? "", ...texts.slice(-2)]) / 2 + 2 - axis.band / 2);
  const words = widest(texts.flatMap((text) => text.split(" ")));
  const many = texts.length > FEW_CATEGORIES;
  const wraps = !axis.band || words <= axis.band - 3;
  const upright = !wraps && (!many || words > 48);
  if (!upright && !(axis.band && wraps) && (left < overhang || right > width - overhang)) {
    [left, right] = [Math.max(left, overhang), Math.min(right, width - overhang)];
    axis = scale(options, left, right);
  }

  const element = svg("g", { "data-axis": name, "text-anchor": "middle" });
  let depth = LINE_HEIGHT;
  const ticks = wraps ? axis.ticks : thinned(axis, upright ? (many ? 16 : 0.1) : widest(texts) + 8);
  for (const { at, text } of ticks) {
    if (upright) {
      const turn = { transform: `translate(${at} ${top + TICK_GAP}) rotate(-90)`, "text-anchor": "end" };
      const size = axis.band < 15 && !many ? { style: `font-size:${Math.floor(axis.band / 1.25)}px` } : {};
      element.append(tickOf(textLines([text], 0, 0, 150, { ...turn, ...size })));
      depth = Math.max(depth, Math.min(150, textWidth(text)) + 2);
    } else {
      const lines = axis.band && wraps ? wrap(text, axis.band - 3) : [text];
      element.append(tickOf(textLines(lines, at, top + TICK_GAP + 6, width)));
      depth = Math.max(depth, lines.length * LINE_HEIGHT);
    }
  }
  let bottom = top + TICK_GAP + depth + 2;
  const lines = wrap(options.label ?? "", width - 4);
  if (lines.length) {
    const half = Math.min(widest(lines), width - 4) / 2 + 2;
    const centre = Math.min(Math.max((left + right) / 2, half), width - half);
    element.append(textLines(lines, centre, bottom + 10, width - 4, { class: "nf-axis-label" }));
    bottom += lines.length * LINE_HEIGHT + 6;
  }
  return { axis, element, left, right, bottom };
}
