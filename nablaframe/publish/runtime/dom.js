/** Elements and text measurement. Children given as strings are always text, never markup. */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
export const LINE_HEIGHT = 14;

/**
 * @template {Element} T
 * @param {T} element @param {Attributes} attributes @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const name in attributes) {
    const value = attributes[name];
    if (value != null) element.setAttribute(name, typeof value === "number" ? String(pixel(value)) : value);
  }
  element.append(...children);
  return element;
}

/** A coordinate, without the digits that no screen shows. @param {number} value */
export function pixel(value) {
  return Math.round(value * 100) / 100;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/** @param {string} label @param {() => void} action @param {Attributes} attributes */
export function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {string} selector @param {ParentNode} root @returns {HTMLElement[]} */
export function all(selector, root = document) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
}

/** @type {CanvasRenderingContext2D | undefined} */
let ruler;

/** The width of a label, in pixels. @param {string} text @param {boolean} bold */
export function textWidth(text, bold = false) {
  if (!ruler) {
    ruler = /** @type {CanvasRenderingContext2D} */ (html("canvas").getContext("2d"));
    ruler.font = `12px ${getComputedStyle(document.documentElement).getPropertyValue("--nf-sans") || "sans-serif"}`;
  }
  return ruler.measureText(text).width * (bold ? 1.15 : 1);
}

/** @param {string} text @param {number} width @param {boolean} bold @returns {string[]} */
export function wrap(text, width, bold = false) {
  /** @type {string[]} */
  const lines = [];
  for (const word of text.split(" ").filter(Boolean)) {
    const last = lines.length - 1;
    if (last >= 0 && textWidth(`${lines[last]} ${word}`, bold) <= width) lines[last] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

/**
 * Lines of SVG text, the first centred on `y`. A word wider than `width` is squeezed, not cut.
 * @param {string[]} lines @param {number} x @param {number} y @param {number} width @param {Attributes} attributes
 */
export function textLines(lines, x, y, width, attributes = {}) {
  const spans = lines.map((line, i) => {
    const squeeze = textWidth(line) > width + 0.5 ? { textLength: width, lengthAdjust: "spacingAndGlyphs" } : {};
    return svg("tspan", { x, y: y + i * LINE_HEIGHT, ...squeeze }, line);
  });
  return svg("text", attributes, ...spans);
}

/** @param {Iterable<number>} numbers @returns {number[]} The least and greatest finite number. */
export function extent(numbers) {
  let [least, most] = [Infinity, -Infinity];
  for (const number of numbers) {
    if (!Number.isFinite(number)) continue;
    if (number < least) least = number;
    if (number > most) most = number;
  }
  return [least, most];
}

/**
 * @template T
 * @param {Iterable<T>} items @param {(item: T) => string} keyFor @returns {Map<string, T[]>}
 */
export function gather(items, keyFor) {
  const buckets = new Map();
  for (const item of items) {
    const key = keyFor(item);
    const bucket = buckets.get(key);
    if (bucket) bucket.push(item);
    else buckets.set(key, [item]);
  }
  return buckets;
}

/** A key's value, never one that every object inherits. @param {Json} object @param {string} key */
export function own(object, key) {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}
