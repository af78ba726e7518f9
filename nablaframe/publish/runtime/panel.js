/** A panel: two scales with their axes, and the marks that are drawn over them. Marks take data, not pixels. */

import { bottomAxis, FEW_CATEGORIES, leftAxis } from "./axes.js";
import { LINE_HEIGHT, svg, textLines, wrap } from "./dom.js";
import { barStyle, lookOf, PLAIN_SERIES, radiusOf, symbol } from "./symbols.js";
import { cloudPath, linePath } from "./thin.js";
import { explorable } from "./tooltip.js";

/**
 * @typedef {object} PanelOptions
 * @property {number} width
 * @property {number} [height] Of the plot. Rows of categories may need more.
 * @property {AxisOptions} x
 * @property {AxisOptions} y
 * @property {string} [key]
 * @property {string} [title]
 * @property {number} [gutter] Pixels kept free on the right, for direct labels.
 * @property {boolean} [bare] No grid lines.
 */

export class Panel {
  /** Each gives targets, but only once a reader reaches the panel. @type {(() => Target[])[]} */
  reachable = [];
  /** @type {Map<Series, string | null>} */
  #barStyles = new Map();

  /** @param {Element} parent @param {PanelOptions} options */
  constructor(parent, { width, height = 220, x, y, key = "", title = "", gutter = 0, bare = false }) {
    const titleLines = wrap(title, width - 2, true);
    const labelLines = wrap(y.label ?? "", width - 2);
    const labelTop = titleLines.length * LINE_HEIGHT + (title ? 5 : 0);
    this.top =
      labelTop +
      labelLines.length * LINE_HEIGHT +
      (y.scale === "category" && (y.categories?.length ?? 0) <= FEW_CATEGORIES ? 4 : 14);
    const columns = x.scale === "category" ? (x.categories?.length ?? 0) : Infinity;
    const room = Math.min(380, Math.max(width * 0.38, Math.min(width * 0.62, width - 20 * columns - 20)));
    const side = leftAxis(y, this.top, height, room);
    const foot = bottomAxis(x, side.left, width - Math.max(gutter, 8), width, side.bottom);
    this.x = foot.axis;
    this.y = side.axis;
    this.left = foot.left;
    this.right = foot.right;
    this.bottom = side.bottom;
    this.width = width;
    this.height = foot.bottom;

    const name = [title, y.label, x.label && `by ${x.label}`].filter(Boolean).join(", ");
    const size = { width, height: this.height, viewBox: `0 0 ${width} ${this.height}` };
    this.svg = svg("svg", { class: "nf-panel", "data-panel": key, ...size });
    if (title) this.svg.append(textLines(titleLines, 1, 8, width - 2, { class: "nf-panel-title" }));
    const axisLabel = { class: "nf-axis-label", "text-anchor": "start" };
    if (y.label) side.element.append(textLines(labelLines, 1, labelTop + 8, width - 2, axisLabel));
    if (!bare) this.#drawGrid();
    this.svg.append(side.element, foot.element);
    parent.append(this.svg);
    explorable(this.svg, name, () => this.reachable.flatMap((targets) => targets()));
  }

  #drawGrid() {
    const { x, y, left, right, top, bottom } = this;
    const across = y.ticks.map(({ at }) => `M${left} ${Math.round(at) + 0.5}H${right}`).join("");
    const down = x.band ? "" : x.ticks.map(({ at }) => `M${Math.round(at) + 0.5} ${top}V${bottom}`).join("");
    const zero = [
      !x.band && x.domain[0] <= 0 && x.domain[1] >= 0 && y.band ? `M${x.at(0)} ${top}V${bottom}` : "",
      y.band ? "" : `M${left} ${Math.round(y.domain[0] < 0 && y.domain[1] > 0 ? y.at(0) : bottom) + 0.5}H${right}`,
    ];
    this.svg.append(svg("path", { class: "nf-grid", d: across + down }));
    this.svg.append(svg("path", { class: "nf-baseline", d: zero.join("") }));
  }

  /**
   * Adds any element as a mark. With a `box`, and `about` in the options, the pointer and the keys can reach it.
   * @template {SVGElement} T
   * @param {string} kind @param {T} element @param {MarkOptions} options @param {Omit<Target, "about">} [box]
   */
  add(kind, element, { series, key, ev, link, about }, box) {
    element.setAttribute("data-mark", kind);
    if (key) element.setAttribute("data-key", key);
    if (series) element.setAttribute("data-series", series.key);
    if (ev) element.setAttribute("data-ev", ev);
    const name = link && about ? about().lines.flat().join(" ") : link;
    this.svg.append(link ? svg("a", { href: link, tabindex: "-1", "aria-label": name }, element) : element);
    if (box && (about || ev)) this.reachable.push(() => [{ ...box, about: about ?? (() => ({ lines: [], ev })) }]);
    return element;
  }

  /** @param {Position} x @param {Position} y @param {MarkOptions} options */
  #place(x, y, { dx = 0, dy = 0 }) {
    return { x: this.x.at(x) + dx, y: this.y.at(y) + dy };
  }

  /** @param {Position} x @param {Position} y @param {MarkOptions & { radius?: number }} options */
  dot(x, y, options = {}) {
    const { series = PLAIN_SERIES, radius = 4 } = options;
    const place = this.#place(x, y, options);
    // A tick lies across the axis that it is read on.
    const look = series.shape === "tick" && !this.y.band ? { ...series, shape: "dash" } : series;
    return this.add("dot", symbol(look, place.x, place.y, radiusOf(series, radius)), options, place);
  }

  /**
   * A rectangle between two corners, given in pixels.
   * @param {string} kind @param {number[]} corners @param {MarkOptions} options @param {Attributes} [look]
   */
  rectangle(kind, [x0, y0, x1, y1], options, look = this.#barLook(kind, options.series ?? PLAIN_SERIES)) {
    const size = { width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
    const element = svg("rect", { x: Math.min(x0, x1), y: Math.min(y0, y1), ...size, ...look });
    return this.add(kind, element, options, { x: (x0 + x1) / 2, y: (y0 + y1) / 2, ...size });
  }

  /** @param {string} kind @param {Series} series @returns {Attributes} */
  #barLook(kind, series) {
    if (!this.#barStyles.has(series)) this.#barStyles.set(series, barStyle(series, this.svg));
    return { class: lookOf(series, kind), style: this.#barStyles.get(series) };
  }

  /** A bar from zero, along the number axis. @param {Position} x @param {Position} y @param {MarkOptions & { thickness?: number }} options */
  bar(x, y, options = {}) {
    const end = this.#place(x, y, options);
    const half = (options.thickness ?? 0.7 * (this.x.band || this.y.band)) / 2;
    const axis = this.x.band ? this.y : this.x;
    const base = axis.at(Math.min(Math.max(0, axis.domain[0]), axis.domain[1]));
    const corners = this.x.band ? [end.x - half, base, end.x + half, end.y] : [base, end.y - half, end.x, end.y + half];
    return this.rectangle("bar", corners, options);
  }

  /** @param {Position[]} from @param {Position[]} to @param {MarkOptions} options */
  interval(from, to, options = {}) {
    const [start, end] = [this.#place(from[0], from[1], options), this.#place(to[0], to[1], options)];
    const ends = { x1: start.x, y1: start.y, x2: end.x, y2: end.y };
    return this.add(
      "interval",
      svg("line", { class: lookOf(options.series ?? PLAIN_SERIES, "interval"), ...ends }),
      options,
    );
  }

  /** A line across the panel at one value. @param {"x" | "y"} axis @param {Position} value @param {MarkOptions} options */
  rule(axis, value, options = {}, kind = "rule") {
    const at = this[axis].at(value);
    const [x1, y1, x2, y2] = axis === "x" ? [at, this.top, at, this.bottom] : [this.left, at, this.right, at];
    const look = lookOf(options.series ?? { ...PLAIN_SERIES, color: "ink", dash: "dashed" }, kind);
    const box = { x: (x1 + x2) / 2, y: (y1 + y2) / 2, width: x2 - x1, height: y2 - y1 };
    return this.add(kind, svg("line", { class: look, x1, y1, x2, y2 }), options, kind === "rule" ? box : undefined);
  }

  /** NaN leaves a gap. @param {Position[]} xs @param {Position[]} ys @param {MarkOptions} options */
  line(xs, ys, options = {}) {
    const d = linePath(xs.map(this.x.at), ys.map(this.y.at));
    return this.add("line", svg("path", { class: lookOf(options.series ?? PLAIN_SERIES, "line"), d }), options);
  }

  /** The area inside outlines. NaN parts one from the next. @param {Position[]} xs @param {Position[]} ys @param {MarkOptions} options */
  band(xs, ys, options = {}) {
    const d = linePath(xs.map(this.x.at), ys.map(this.y.at));
    return this.add("band", svg("path", { class: lookOf(options.series ?? PLAIN_SERIES, "band"), d }), options);
  }

  /** Very many dots, as one path. @param {Position[]} xs @param {Position[]} ys @param {MarkOptions} options */
  cloud(xs, ys, options = {}) {
    const d = cloudPath(xs.map(this.x.at), ys.map(this.y.at), this.width, this.height);
    return this.add("cloud", svg("path", { class: lookOf(options.series ?? PLAIN_SERIES, "cloud"), d }), options);
  }

  /** @param {Position} x @param {Position} y @param {string} text @param {MarkOptions & { anchor?: string }} options */
  label(x, y, text, options = {}) {
    const attributes = { class: "nf-value", ...this.#place(x, y, options), "text-anchor": options.anchor ?? "middle" };
    return this.add("label", svg("text", attributes, text), options);
  }

  /** Names lines in the gutter, each as near to its end as the others allow. @param {{ series: Series, x: number, y: number }[]} ends */
  nameLines(ends) {
    const sorted = [...ends].sort((a, b) => a.y - b.y);
    const heights = sorted.map((end) => end.y);
    const pitch = LINE_HEIGHT + 2;
    for (let i = 1; i < heights.length; i++) heights[i] = Math.max(heights[i], heights[i - 1] + pitch);
    for (let i = heights.length - 1; i >= 0; i--) {
      heights[i] = Math.min(heights[i], (heights[i + 1] ?? this.bottom + pitch - 2) - pitch);
    }
    sorted.forEach(({ series, x, y }, i) => {
      const leader = `M${x + 4} ${y}H${this.right + 4}L${this.right + 11} ${heights[i]}`;
      const place = { x: this.right + 14, y: heights[i], "data-series": series.key };
      this.svg.append(svg("path", { class: `nf-leader nf-${series.color}`, d: leader }));
      this.svg.append(svg("text", { class: `nf-series-label nf-${series.color}`, ...place }, series.label));
    });
  }
}
