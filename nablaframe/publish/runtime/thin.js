/** Paths for very many points. Only what would land within a pixel or two of another is left out. */

import { pixel } from "./dom.js";

export const MANY_POINTS = 2000;

/**
 * The vertices of a line: all of them, or in each column of pixels the first, lowest, highest and last.
 * @param {number[]} xs @param {number[]} ys @param {number} start @param {number} stop
 */
function keptVertices(xs, ys, start, stop) {
  if (xs.length <= MANY_POINTS) return Array.from({ length: stop - start }, (_, i) => start + i);
  const kept = [];
  for (let first = start; first < stop; ) {
    let [last, lowest, highest] = [first, first, first];
    while (last + 1 < stop && Math.floor(xs[last + 1]) === Math.floor(xs[first])) {
      last++;
      if (ys[last] < ys[lowest]) lowest = last;
      if (ys[last] > ys[highest]) highest = last;
    }
    kept.push(...new Set([first, Math.min(lowest, highest), Math.max(lowest, highest), last]));
    first = last + 1;
  }
  return kept;
}

/** A point that is not finite leaves a gap. @param {number[]} xs @param {number[]} ys */
export function linePath(xs, ys) {
  let path = "";
  for (let start = 0; start < xs.length; start++) {
    let stop = start;
    while (Number.isFinite(xs[stop] + ys[stop])) stop++;
    if (stop === start) continue;
    const vertices = keptVertices(xs, ys, start, stop).map((i) => `${pixel(xs[i])} ${pixel(ys[i])}`);
    path += `M${vertices.join("L")}${vertices.length === 1 ? "Z" : ""}`; // closed, a lone point shows as a dot
    start = stop;
  }
  return path;
}

/**
 * Dots two pixels wide, on a grid of that size. Neighbours in a row make one stroke, which paints far sooner.
 * @param {number[]} xs @param {number[]} ys @param {number} width @param {number} height
 */
export function cloudPath(xs, ys, width, height) {
  const columns = Math.ceil(width / 2) + 2;
  const taken = new Uint8Array(columns * (Math.ceil(height / 2) + 1));
  for (let i = 0; i < xs.length; i++) taken[Math.round(ys[i] / 2) * columns + Math.round(xs[i] / 2)] = 1;
  let path = "";
  for (let cell = 0; cell < taken.length; cell++) {
    if (!taken[cell]) continue;
    const isAlone = !taken[cell - 1] && !taken[cell + 1];
    path += `${taken[cell - 1] ? "L" : "M"}${2 * (cell % columns)} ${2 * Math.floor(cell / columns)}${isAlone ? "h0" : ""}`;
  }
  return path;
}
