/** Reads one drawing of a figure off the screen. It judges nothing: readings.py takes what it gives. */

import { all, centreOf, inksOf, Sight, words } from "./sight.js";

const PATHS = ["line", "band", "cloud"];
const SHAPES = "path, rect, circle, ellipse, line, polyline, polygon, image, use, canvas";
const SCAFFOLD = "[data-mark], .nf-grid, .nf-baseline, .nf-leader, .nf-halo, .nf-swatch, .nf-key, pattern";
const LABELS = "[data-mark], [data-computed], [data-axis], [data-series], .nf-panel-title, th";

/** @param {Element} element */
function boxOf(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return [left, top, right, bottom];
}

/** The vertices of a path in the window, as x, y, x, y. @param {Element} element @param {CSSStyleDeclaration} style */
function verticesOf(element, style) {
  const matrix = element instanceof SVGGraphicsElement && element.getScreenCTM();
  const outline = style
    .getPropertyValue("d")
    .slice(6, -2)
    .replace(/ H [^ ]+(?= M|$)/g, (level) => (element.matches('[data-mark="cloud"]') ? "" : level));
  if (!matrix || /[^MLZe\d .+-]/.test(outline)) return [];
  const numbers = (outline.match(/[-\d.][\d.e+-]*/g) ?? []).map(Number);
  const { a, b, c, d, e, f } = matrix;
  return numbers.map((n, i) => (i % 2 ? b * numbers[i - 1] + d * n + f : a * n + c * numbers[i + 1] + e));
}

/** What tells one series from another. @param {Element} element */
function lookOf(element, style = getComputedStyle(element)) {
  const isSymbol = element.matches(".nf-symbol, .nf-strokes");
  // A symbol's outline without its size. One stroke is a tick, whichever way it lies.
  const shape = isSymbol
    ? (element.getAttribute("d") ?? "").replace(/[\d.]+/g, "").replace(/^M[- ]+[HV]$/, "tick")
    : "";
  const dash = !isSymbol && style.fill === "none" ? style.strokeDasharray : "";
  return { color: inksOf(element, style)[0]?.slice(0, 3).join() ?? "", shape, dash };
}

/** @param {Element | null} element @param {Sight} sight */
function labelOf(element, sight) {
  return { text: words(element), veil: element ? sight.textVeil(element) : "" };
}

/** @param {Element | null} axis @param {number} along 0 across, 1 down. @param {Sight} sight */
function axisOf(axis, along, sight) {
  const ticks = (axis ? all(".nf-tick", axis) : []).map((tick) => {
    const label = tick.firstElementChild ?? tick;
    const box = boxOf(label);
    return { ...labelOf(label, sight), at: (box[along] + box[along + 2]) / 2 };
  });
  return { ticks, label: labelOf(axis?.querySelector(".nf-axis-label") ?? null, sight) };
}

/** @param {Element} panel @param {Element} root @param {Sight} sight */
function panelOf(panel, root, sight) {
  let scope = panel;
  while (scope !== root && !scope.querySelector(".nf-colorbar")) scope = scope.parentElement ?? root;
  const bar = scope.querySelector(".nf-colorbar");
  return {
    key: panel.getAttribute("data-panel") ?? "",
    title: labelOf(panel.querySelector(".nf-panel-title"), sight),
    x: axisOf(panel.querySelector('[data-axis="x"]'), 0, sight),
    y: axisOf(panel.querySelector('[data-axis="y"]'), 1, sight),
    color: axisOf(bar?.querySelector('[data-axis="color"]') ?? null, 0, sight),
    swatches: (bar ? all(".nf-swatch", bar) : []).map((swatch) => {
      const [left, , right] = boxOf(swatch);
      return [left, right, ...(inksOf(swatch)[0] ?? [0, 0, 0]).slice(0, 3)];
    }),
    symbols: all(":is(.nf-symbol, .nf-strokes):not([data-mark])", panel).map(centreOf),
  };
}

/** An image as it decodes, or null. @param {Element} element */
async function pixelsOf(element) {
  const image = new Image();
  image.src = element.getAttribute("href") ?? "";
  if (element.getAttribute("preserveAspectRatio") !== "none" || (await image.decode().catch(() => true))) return null;
  const { width, height } = image;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext("2d")
  );
  context.drawImage(image, 0, 0);
  return { width, height, packed: [...new Uint32Array(context.getImageData(0, 0, width, height).data.buffer)] };
}

/** @param {HTMLElement} element @param {Element[]} panels @param {Sight} sight */
function markOf(element, panels, sight) {
  const { mark: kind = "", key = "", series = "", ev = "" } = element.dataset;
  const [style, text] = [getComputedStyle(element), element.textContent ?? ""];
  const isWritten = text || element instanceof HTMLElement;
  const cell = element instanceof HTMLTableCellElement ? element : null;
  return {
    ...{ kind, key, series, ev, text },
    panel: panels.indexOf(element.closest("[data-panel]") ?? element),
    link: element.closest("a")?.getAttribute("href") ?? null,
    box: boxOf(element),
    vertices: PATHS.includes(kind) ? verticesOf(element, style) : [],
    look: lookOf(element, style),
    veil: isWritten ? sight.textVeil(element, kind === "label") : sight.veil(element, kind === "cell", style),
    cell: cell ? [/** @type {HTMLTableRowElement} */ (cell.parentElement).rowIndex, cell.cellIndex] : [],
    pixels: /** @type {Awaited<ReturnType<typeof pixelsOf>>} */ (null),
    tooltip: /** @type {string[] | null} */ (null),
  };
}

/** An entry of the legend, or a line's direct label. @param {HTMLElement} element @param {Sight} sight */
function nameOf(element, sight) {
  const own = [...element.childNodes].filter((node) => node instanceof Text);
  const keys = element instanceof SVGElement ? [element] : all(".nf-key > :not(pattern)", element);
  return {
    series: element.dataset.series,
    label: { text: own.map((node) => node.data).join(""), veil: sight.textVeil(element) },
    looks: keys.map((key) => lookOf(key)),
  };
}

/** @param {HTMLElement} control */
function controlOf(control) {
  const radios = /** @type {HTMLInputElement[]} */ (all('[type="radio"]', control));
  const chosen = radios.find((radio) => radio.checked)?.parentElement;
  return {
    name: control.dataset.control,
    label: words(control.querySelector("legend, :scope > span, button")),
    shown: words(chosen ?? control.querySelector("option:checked, output")),
  };
}

/** What the figure draws or writes without saying what it is. @param {Element} canvas */
function straysIn(canvas) {
  const shapes = all(SHAPES, canvas).filter((shape) => !shape.closest(`${SCAFFOLD}, .nf-symbol, .nf-strokes`));
  const walker = document.createTreeWalker(canvas, NodeFilter.SHOW_TEXT);
  let texts = 0;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (/\d/.test(node.nodeValue ?? "") && !node.parentElement?.closest(LABELS)) texts++;
  }
  return { shapes: shapes.length, texts };
}

/** @template T @param {T[]} items @param {number} most @param {number} turn Moves the sample along. */
function sampled(items, most, turn) {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, i) => (i + turn) % stride === 0);
}

/** Where a pointer finds a mark now. @param {HTMLElement} element */
function placeOn(element) {
  if (!PATHS.includes(element.dataset.mark ?? "")) return centreOf(element);
  return verticesOf(element, getComputedStyle(element)).slice(0, 2);
}

/** @param {HTMLElement} element */
function hover(element) {
  const [[clientX, clientY], panel] = [placeOn(element), element.closest("[data-panel]")];
  panel?.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
  const values = all(".nf-tooltip:not([hidden]) dd", document).map(words);
  panel?.dispatchEvent(new PointerEvent("pointerleave"));
  return values;
}

/**
 * @param {HTMLElement} root
 * @param {number} turn Which of the figure's states this is. What is slow is tried in the first, and now and then.
 */
export async function readDrawing(root, turn) {
  const [sight, canvas] = [new Sight(), root.querySelector(".nf-canvas") ?? root];
  const [panels, elements] = [all("svg[data-panel]", canvas), all("[data-mark]", canvas)];
  const marks = elements.map((element) => markOf(element, panels, sight));
  const drawing = {
    marks,
    panels: panels.map((panel) => panelOf(panel, root, sight)),
    names: all(".nf-legend > [data-series], .nf-series-label", canvas).map((name) => nameOf(name, sight)),
    controls: all("[data-control]", root).map(controlOf),
    headings: all(".nf-sortable th", canvas).map((heading) => labelOf(heading, sight)),
    computed: all("[data-computed]", canvas).map((element) => ({
      name: element.dataset.computed,
      value: element.dataset.value ?? "",
      label: labelOf(element, sight),
    })),
    ...straysIn(canvas),
  };
  // All positions are read by now, so the page may scroll.
  const shown = [...marks.keys()].filter((i) => !marks[i].veil && (marks[i].text || elements[i] instanceof SVGElement));
  const placed = shown.filter((i) => Number.isFinite(placeOn(elements[i])[1]));
  for (const i of turn % 8 ? [] : sampled(placed, turn ? 16 : 200, turn / 8)) {
    marks[i].veil = sight.cover(elements[i], () => placeOn(elements[i]));
  }
  const pointed = placed.filter((i) => ["dot", "bar", "cell", "line"].includes(marks[i].kind));
  for (const i of turn ? [] : sampled(pointed, 12, 0)) marks[i].tooltip = hover(elements[i]);
  for (const i of shown) if (marks[i].kind === "raster") marks[i].pixels = await pixelsOf(elements[i]);
  return drawing;
}
