/** How a series looks: its colour, shape and dash, on a mark or in a legend. */

import { html, svg } from "./dom.js";

/** @type {Series} */
export const PLAIN_SERIES = { key: "", label: "", color: "blue", shape: "circle", dash: "solid" };

/** Each is centred on its bounding box. @type {Record<string, (r: number) => string>} */
const OUTLINES = {
  circle: (r) => `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0Z`,
  square: (r) => `M${-0.9 * r} ${-0.9 * r}H${0.9 * r}V${0.9 * r}H${-0.9 * r}Z`,
  diamond: (r) => `M0 ${-1.25 * r}L${1.25 * r} 0L0 ${1.25 * r}L${-1.25 * r} 0Z`,
  triangle: (r) => `M0 ${-r}L${1.15 * r} ${r}H${-1.15 * r}Z`,
  wedge: (r) => `M0 ${r}L${1.15 * r} ${-r}H${-1.15 * r}Z`,
  plus: (r) => `M${-1.1 * r} 0H${1.1 * r}M0 ${-1.1 * r}V${1.1 * r}`,
  cross: (r) => `M${-r} ${-r}L${r} ${r}M${-r} ${r}L${r} ${-r}`,
  tick: (r) => `M0 ${-2 * r}V${2 * r}`,
  dash: (r) => `M${-2 * r} 0H${2 * r}`,
};
/** @type {Record<string, number>} */
const RADII = { small: 2.5, medium: 4, large: 6 };

/** @param {Series} series @param {number} fallback */
export function radiusOf(series, fallback) {
  return RADII[series.size ?? ""] ?? fallback;
}

/** The classes that give an element a series' look. @param {Series} series @param {string} kind */
export function lookOf(series, kind) {
  return `nf-${kind} nf-${series.color} nf-${series.dash}${series.hollow ? " nf-hollow" : ""}`;
}

/** @param {Series} series @param {number} x @param {number} y @param {number} radius @param {Attributes} attributes */
export function symbol(series, x, y, radius, attributes = {}) {
  const outline = OUTLINES[series.shape](radius);
  return svg("path", {
    class: lookOf(series, outline.endsWith("Z") ? "symbol" : "strokes"),
    d: outline.replace(/(\.\d\d)\d+/g, "$1"),
    transform: `translate(${x.toFixed(2)} ${y.toFixed(2)})`,
    ...attributes,
  });
}

/**
 * Bars tell their series apart by hatching, as lines do by their dash.
 * @param {Series} series @param {string} id @returns {SVGPatternElement | null}
 */
function hatching(series, id) {
  const angle = { dashed: 45, dotted: -45, "dash-dot": 90, long: 0 }[series.dash];
  if (angle === undefined || series.hollow) return null;
  return svg(
    "pattern",
    { id, width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: `rotate(${angle})` },
    svg("rect", { class: `nf-ground nf-${series.color}`, width: 5, height: 5 }),
    svg("rect", { class: "nf-hatch", width: 1.2, height: 5 }),
  );
}

let patternCount = 0;

/** The `style` of a bar in `series`, whose pattern, if any, goes into `root`. @param {Series} series @param {SVGElement} root */
export function barStyle(series, root) {
  const pattern = hatching(series, `nf-hatch-${patternCount++}`);
  if (pattern) root.prepend(pattern);
  return pattern && `fill:url(#${pattern.id})`;
}

/** @param {Series} series @param {string[]} kinds The kinds of mark that the series is drawn as. */
export function swatch(series, kinds = ["dot"]) {
  const isLine = kinds.includes("line") || kinds.includes("rule");
  const width = isLine ? 28 : 16;
  const root = svg("svg", { class: "nf-key", width, height: 14, "aria-hidden": "true" });
  if (isLine) root.append(svg("path", { class: lookOf(series, "line"), d: "M1 7H27" }));
  if (kinds.includes("bar") || kinds.includes("histogram")) {
    const style = barStyle(series, root);
    root.append(svg("rect", { class: lookOf(series, "bar"), x: 2, y: 1, width: 12, height: 12, style }));
  } else if (kinds.includes("dot")) {
    root.append(symbol(series, width / 2, 7, Math.min(radiusOf(series, 4), series.shape === "tick" ? 3 : 5)));
  }
  return root;
}

/** @param {{ series: Series, kinds?: string[], extra?: Node }[]} entries */
export function legend(entries) {
  const items = entries.map(({ series, kinds, extra }) =>
    html("span", { "data-series": series.key }, swatch(series, kinds), series.label, extra ?? ""),
  );
  return html("div", { class: "nf-legend" }, ...items);
}
