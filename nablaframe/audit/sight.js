/** What a reader can see of an element: its colour, and whether something hides it. */

/** @typedef {number[]} Color Red, green and blue up to 255, and opacity up to 1. */

const FAINT = 10; // of 255: the least that a colour must differ from what lies behind it
const palette = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
);
/** @type {Map<string, Color>} */
const colors = new Map([["none", [0, 0, 0, 0]]]);

/** @param {string} selector @param {ParentNode} root */
export function all(selector, root) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (root.querySelectorAll(selector))];
}

/** An element's text, with wrapped lines joined. @param {Element | null} element */
export function words(element) {
  const lines = element ? all("tspan", element) : [];
  return lines.length ? lines.map((line) => line.textContent).join(" ") : (element?.textContent ?? "");
}

/** A pattern counts as its ground. @param {string} paint @returns {Color} */
function colorOf(paint) {
  const pattern = /^url\("#(.*)"\)/.exec(paint);
  if (pattern) {
    const ground = document.getElementById(pattern[1])?.firstElementChild;
    return colorOf(ground ? getComputedStyle(ground).fill.replace(/^url.*/, "none") : "none");
  }
  if (!colors.has(paint)) {
    palette.clearRect(0, 0, 1, 1);
    palette.fillStyle = paint;
    palette.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = palette.getImageData(0, 0, 1, 1).data;
    colors.set(paint, [red, green, blue, alpha / 255]);
  }
  return /** @type {Color} */ (colors.get(paint));
}

/** @param {string} paint @param {string} opacity @returns {Color} */
function faded(paint, opacity) {
  const [red, green, blue, alpha] = colorOf(paint);
  return [red, green, blue, alpha * Number(opacity)];
}

/** The colours that an element is drawn in, the main one first. @param {Element} element @returns {Color[]} */
export function inksOf(element, style = getComputedStyle(element)) {
  if (!(element instanceof SVGElement)) return [colorOf(style.webkitTextFillColor)];
  const fill = style.fill === "none" || element instanceof SVGLineElement ? [] : [faded(style.fill, style.fillOpacity)];
  const stroked = style.stroke !== "none" && Number.parseFloat(style.strokeWidth) >= 0.5;
  return stroked ? [...fill, faded(style.stroke, style.strokeOpacity)] : fill;
}

/** @typedef {{ opacity: number, ground: Color, filtered: boolean, clipped: boolean }} Surroundings */

/** Looks at a page that holds still. It remembers what it learns of containers, so make one for each drawing. */
export class Sight {
  /** @type {Map<Element, Surroundings>} */
  #known = new Map();

  /** @param {Element | null} element @returns {Surroundings} */
  #surroundings(element, style = element && getComputedStyle(element)) {
    if (!element || !style) return { opacity: 1, ground: [255, 255, 255, 1], filtered: false, clipped: false };
    let known = this.#known.get(element);
    if (!known) {
      const outer = this.#known.get(element.parentElement ?? element) ?? this.#surroundings(element.parentElement);
      const background = element instanceof SVGElement ? colorOf("none") : colorOf(style.backgroundColor);
      known = {
        opacity: outer.opacity * Number(style.opacity),
        ground: background[3] > 0.9 ? background : outer.ground,
        filtered: outer.filtered || !/^(none|drop-shadow\((rgba?\([^)]*\))?[^)]*\))$/.test(style.filter),
        clipped: outer.clipped || style.clipPath !== "none",
      };
      this.#known.set(element, known);
    }
    return known;
  }

  /**
   * Why a reader would not see the element as it is, or "".
   * @param {Element} element @param {boolean} isColor Whether its colour is its value, and so may be the page's own.
   */
  veil(element, isColor = false, style = getComputedStyle(element)) {
    if (!element.checkVisibility({ visibilityProperty: true })) return "is hidden";
    const { opacity, ground, filtered } = this.#surroundings(element, style);
    if (filtered) return "is under a filter";
    if (element instanceof SVGImageElement) return opacity < 0.9 ? "is faded" : "";
    const inks = inksOf(element, style);
    if (isColor) return opacity * (inks[0]?.[3] ?? 0) < 0.9 ? "is faded" : "";
    /** @param {Color} ink */
    const contrast = (ink) => opacity * ink[3] * Math.max(...[0, 1, 2].map((i) => Math.abs(ink[i] - ground[i])));
    const dashes = style.strokeDasharray.split(",").map(Number.parseFloat);
    return inks.some((ink) => contrast(ink) >= FAINT) && !dashes.some((dash) => dash > 40) ? "" : "is invisible";
  }

  /** As `veil`, for an element that is read. @param {Element} element */
  textVeil(element, isColor = false) {
    if (!element.textContent?.trim()) return "";
    const veil = this.veil(element, isColor);
    if (veil || element.getBoundingClientRect().height < 4) return veil || "is too small to read";
    if (element instanceof SVGElement) return "";
    // What follows " / " is for screen readers.
    const added = ["::before", "::after"].map((part) => getComputedStyle(element, part).content.split(" / ")[0]);
    return added.some((content) => /[\d%−-]/.test(content)) ? "has text added to it by a style" : "";
  }

  /**
   * Why the element is not what lies at a point of it, or "". This scrolls, and is slow.
   * @param {Element} element @param {() => number[]} place In the window.
   */
  cover(element, place) {
    const holder = element instanceof SVGElement ? element.ownerSVGElement : element;
    const stackHere = () => document.elementsFromPoint(place()[0], place()[1]);
    /** @param {Element[]} stack */
    const judge = (stack) => {
      if (!holder || !stack.includes(holder)) return "is cut off or out of view";
      if (!stack.includes(element) && this.#surroundings(element).clipped) return "is clipped";
      const above = stack.slice(0, stack.indexOf(stack.includes(element) ? element : holder));
      return above.some((other) => !element.contains(other) && this.#hides(other, element)) ? "is covered" : "";
    };
    if (!judge(stackHere())) return "";
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return judge(stackHere());
  }

  /** Marks, and the symbols on a line, may overlap each other. @param {Element} other @param {Element} element */
  #hides(other, element) {
    if (other.matches("[data-mark], .nf-symbol, .nf-tooltip, .nf-tooltip *, text, tspan")) return false;
    if (other.matches("img, image, canvas, video, iframe")) return true;
    const style = getComputedStyle(other);
    const after = other.contains(element) ? ["::before", "::after"].map((part) => getComputedStyle(other, part)) : [];
    const paints =
      other instanceof SVGGeometryElement
        ? [faded(style.fill, style.fillOpacity)]
        : [style, ...after].map(({ backgroundColor }) => colorOf(backgroundColor));
    return paints.some((paint) => paint[3] * Number(style.opacity) > 0.9);
  }
}

/** The centre of an element's first box: a number may wrap. @param {Element} element */
export function centreOf(element) {
  const { x, y, width, height } = element.getClientRects()[0] ?? element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}
