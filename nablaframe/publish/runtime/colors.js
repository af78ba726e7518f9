/** The colour scale of a heatmap, and its key. It is the same in light and dark, and ordered by lightness. */

import { bottomAxis } from "./axes.js";
import { svg } from "./dom.js";
import { scale } from "./scales.js";

const SHADES = 64;
const SEQUENTIAL = ["440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725"]; // viridis
const DIVERGING = ["1a4f8f", "3f83bf", "93bfdd", "f3f1ee", "f2b283", "d6702f", "8f3808"];

/** @param {string[]} stops @returns {number[][]} Red, green and blue for each shade. */
function shadesOf(stops) {
  return Array.from({ length: SHADES }, (_, shade) => {
    const place = ((shade + 0.5) / SHADES) * (stops.length - 1);
    const [stop, mix] = [Math.floor(place), place % 1];
    return [0, 2, 4].map((start) => {
      const [from, to] = [stops[stop], stops[stop + 1]].map((hex) => Number.parseInt(hex.slice(start, start + 2), 16));
      return Math.round(from + (to - from) * mix);
    });
  });
}

/** A domain that is symmetric about zero gets two hues. @param {AxisOptions} axis */
export function colorScale(axis) {
  const share = scale(axis, 0, 1);
  const shades = shadesOf(share.domain[0] === -share.domain[1] ? DIVERGING : SEQUENTIAL);
  /** @param {number} value */
  const rgb = (value) => shades[Math.max(0, Math.min(SHADES - 1, Math.floor(share.at(value) * SHADES)))];
  return {
    rgb,
    /** @param {number} value */
    fill: (value) => `rgb(${rgb(value)})`,
    /** For text on that fill. @param {number} value */
    ink(value) {
      const [red, green, blue] = rgb(value);
      return 0.3 * red + 0.59 * green + 0.11 * blue > 112 ? "#000" : "#fff";
    },
    /** @param {number} width */
    key(width) {
      const { element, left, right, bottom } = bottomAxis(axis, 2, width - 2, width, 10, "color");
      const edges = Array.from({ length: SHADES + 1 }, (_, i) => Math.round(left + (i * (right - left)) / SHADES));
      const swatches = shades.map((shade, i) =>
        svg("rect", {
          class: "nf-swatch",
          x: edges[i],
          width: edges[i + 1] - edges[i],
          height: 12,
          fill: `rgb(${shade})`,
        }),
      );
      const name = { role: "img", "aria-label": `Colour scale: ${axis.label ?? ""}` };
      const size = { width, height: bottom, viewBox: `0 0 ${width} ${bottom}` };
      return svg("svg", { class: "nf-colorbar", ...size, ...name }, ...swatches, element);
    },
  };
}
