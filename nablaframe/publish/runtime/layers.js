/** Draws one group of a declared chart on a panel. marks.py says, apart from this code, what must come out. */

import { aboutDatum, linkOf, measureFormat, seriesOf } from "./about.js";
import { html, svg } from "./dom.js";
import { format, keyOf } from "./format.js";
import { acrossOf, binCounts, originsOf } from "./groups.js";
import { symbol } from "./symbols.js";
import { MANY_POINTS } from "./thin.js";

const MANY_CELLS = 4096;
export const FEW_VERTICES = 12;

/**
 * @typedef {object} Scene
 * @property {Spec} spec
 * @property {import("./panel.js").Panel} panel
 * @property {string[]} slots The series that stand side by side within a category.
 * @property {ReturnType<typeof import("./colors.js").colorScale>} colors
 */

/** @param {Scale} axis @param {Json} value @returns {Position} NaN for a value that has no place. */
function positionOn(axis, value) {
  return value === null ? Number.NaN : axis.band || axis.times ? keyOf(value) : Number(value);
}

/** @param {Position} position */
function isPlaced(position) {
  return typeof position === "string" || Number.isFinite(position);
}

/** Where a datum lies, as [x, y]. @param {Scene} scene @param {Trace} trace @param {Datum} datum */
function pointOf({ panel }, trace, datum, along = datum.along) {
  const [x, y] = trace.along === "y" ? [datum.across, along] : [along, datum.across];
  return [positionOn(panel.x, x), positionOn(panel.y, y)];
}

/** @param {Scene} scene @param {Trace} trace @param {Datum[]} data @param {"along" | "low" | "high"} end */
function columnsOf({ panel }, trace, data, end = "along") {
  const across = data.map((datum) => positionOn(panel[acrossOf(trace)], datum.across));
  const along = data.map((datum) => positionOn(panel[trace.along], datum[end]));
  return trace.along === "y" ? [across, along] : [along, across];
}

/** Makes each datum of a path reachable. @param {Scene} scene @param {Group} group @param {Datum[]} data */
function reachEach(scene, group, data) {
  const { spec, panel } = scene;
  panel.reachable.push(() => {
    const [xs, ys] = columnsOf(scene, group.trace, data);
    return data
      .map((datum, i) => ({ x: panel.x.at(xs[i]), y: panel.y.at(ys[i]), about: () => aboutDatum(spec, group, datum) }))
      .filter(({ x, y }) => Number.isFinite(x + y));
  });
}

/** @param {Scene} scene @param {Group} group @returns {MarkOptions & { series: Series }} */
function wholeGroup({ spec }, group) {
  return { series: seriesOf(spec, group.series), key: group.key, ev: originsOf(group) };
}

/** @param {Scene} scene @param {Group} group @param {number} i @returns {MarkOptions & { series: Series }} */
function oneDatum({ spec }, group, i) {
  const datum = group.data[i];
  return {
    series: seriesOf(spec, group.series),
    key: `${group.key}/${i}`,
    ev: datum.refs.join(" "),
    link: linkOf(group, datum),
    about: () => aboutDatum(spec, group, datum),
  };
}

/** One outline for each stretch without a gap. @param {Scene} scene @param {Trace} trace @param {Datum[]} data @param {MarkOptions} options */
function drawBand(scene, trace, data, options) {
  /** @type {Datum[][]} */
  const runs = [[]];
  for (const datum of data) {
    const { low, high } = datum;
    if (low !== null && high !== null && Number.isFinite(Number(low) + Number(high))) runs[runs.length - 1].push(datum);
    else runs.push([]);
  }
  const outlines = runs
    .filter((run) => run.length)
    .map((run) => [columnsOf(scene, trace, run, "low"), columnsOf(scene, trace, run.reverse(), "high")]);
  const [xs, ys] = [0, 1].map((i) => outlines.flatMap(([lows, highs]) => lows[i].concat(highs[i], Number.NaN)));
  if (outlines.length) scene.panel.svg.prepend(scene.panel.band(xs, ys, options));
}

/** @param {Scene} scene @param {Group} group @returns {{ series: Series, x: number, y: number } | undefined} Its end. */
function drawLine(scene, group) {
  const [{ panel }, { trace }] = [scene, group];
  const across = panel[acrossOf(trace)];
  const places = group.data.map((datum) => across.at(positionOn(across, datum.across)));
  const sign = trace.along === "x" && !across.band ? -1 : 1;
  const order = [...places.keys()].filter((i) => Number.isFinite(places[i]));
  const data = order.sort((a, b) => sign * (places[a] - places[b])).map((i) => group.data[i]);
  const options = wholeGroup(scene, group);

  if (trace.low || trace.over) drawBand(scene, trace, data, { ...options, key: `${group.key}/band` });
  const [xs, ys] = columnsOf(scene, trace, data);
  const placed = [...xs.keys()].filter((i) => isPlaced(xs[i]) && isPlaced(ys[i]));
  if (!placed.length) return undefined;
  panel.line(xs, ys, options).classList.toggle("nf-thin", Boolean(trace.each) || data.length > 500);
  for (const i of data.length <= FEW_VERTICES && !trace.each ? placed : []) {
    panel.svg.append(symbol(options.series, panel.x.at(xs[i]), panel.y.at(ys[i]), 3));
  }
  reachEach(scene, group, data);
  const last = placed[placed.length - 1];
  return { series: options.series, x: panel.x.at(xs[last]), y: panel.y.at(ys[last]) };
}

/** Dots and bars, with their intervals and values. @param {Scene} scene @param {Group} group */
function drawEach(scene, group) {
  const [{ spec, panel, slots }, { trace }] = [scene, group];
  const { band } = panel[acrossOf(trace)];
  const slot = trace[acrossOf(trace)] ? slots.indexOf(group.series) : -1;
  const pitch = Math.min((band * 0.8) / (slot < 0 ? 1 : slots.length), trace.mark === "bar" ? 56 : 16);
  const centre = slot < 0 ? 0 : (slot - (slots.length - 1) / 2) * pitch;
  const radius = group.data.length > 300 ? 2.5 : panel.x.band && panel.y.band ? 5 : 4;
  /** @type {Map<string, number>} */
  const stacked = new Map();

  group.data.forEach((datum, i) => {
    const [x, y] = pointOf(scene, trace, datum);
    if (!isPlaced(x) || !isPlaced(y)) return;
    const earlier = stacked.get(keyOf(datum.across)) ?? 0;
    if (band && !panel[trace.along].band) stacked.set(keyOf(datum.across), earlier + 1);
    // Dots that share a category spread by the golden ratio, which keeps any number of them evenly apart.
    const shift = centre + (((0.5 + earlier * 0.618) % 1) - 0.5) * pitch * 0.9;
    const options = { ...oneDatum(scene, group, i), [trace.along === "y" ? "dx" : "dy"]: shift };
    const plain = { ...options, link: undefined };
    const ends = [pointOf(scene, trace, datum, datum.low), pointOf(scene, trace, datum, datum.high)];
    const hasInterval = ends.flat().every(isPlaced);

    if (trace.mark === "bar") panel.bar(x, y, { ...options, thickness: Math.max(pitch - 2, pitch * 0.7) });
    if (hasInterval) {
      const series = trace.mark === "bar" ? { ...options.series, color: "ink" } : options.series;
      panel.interval(ends[0], ends[1], {
        ...plain,
        series,
        key: `${options.key}/interval`,
        ev: datum.intervalRefs.join(" "),
      });
    }
    if (trace.mark === "dot") panel.dot(x, y, { ...options, radius });
    if (!trace.labelled) return;
    const sign = datum.measure < 0 ? -1 : 1;
    const tip = hasInterval ? ends[sign < 0 ? 0 : 1] : [x, y];
    const beside = trace.along === "y" ? { dy: -9 * sign } : { dx: 5 * sign, anchor: sign < 0 ? "end" : "start" };
    const text = format(datum.measure, measureFormat(spec, trace));
    panel.label(tip[0], tip[1], text, { ...plain, ...beside, key: `${options.key}/label` });
  });
}

/** @param {Scene} scene @param {Group} group */
function drawDots(scene, group) {
  if (group.data.length <= MANY_POINTS) return drawEach(scene, group);
  const [xs, ys] = columnsOf(scene, group.trace, group.data);
  scene.panel.cloud(xs, ys, wholeGroup(scene, group));
  reachEach(scene, group, group.data);
}

/** @param {Scene} scene @param {Group} group */
function drawRules(scene, group) {
  const [{ panel }, { along }] = [scene, group.trace];
  let end;
  for (const [i, datum] of group.data.entries()) {
    const [position, options] = [positionOn(panel[along], datum.along), oneDatum(scene, group, i)];
    if (!isPlaced(position)) continue;
    panel.rule(along, position, options);
    end = { series: options.series, x: panel.right, y: panel.y.at(position) };
  }
  return end;
}

/** @param {Scene} scene @param {Group} group */
function drawBins(scene, group) {
  const { spec, panel } = scene;
  const options = wholeGroup(scene, group);
  const { series, ev } = options;
  binCounts(group, spec.edges).forEach((count, i) => {
    if (!count) return;
    const [from, to] = spec.edges.slice(i, i + 2);
    const range = [from, to].map((edge) => format(edge, spec.axes.x.format)).join(" to ");
    const lines = [
      [spec.axes.x.label || "value", range],
      ["count", format(count, ",")],
    ];
    const corners = [panel.x.at(from), panel.bottom, panel.x.at(to), panel.y.at(count)];
    const about = () => ({ title: series.label, series, lines, ev });
    panel.rectangle("bin", corners, { ...options, key: `${group.key}/${i}`, about });
  });
}

/** A large heatmap is one image, with a pixel for each cell. @param {Scene} scene @param {Group} group */
function drawRaster(scene, group) {
  const { panel, colors } = scene;
  const [width, height] = [panel.x.domain[1], panel.y.domain[1]];
  const image = new ImageData(width, height);
  const [xs, ys] = columnsOf(scene, group.trace, group.data);
  group.data.forEach(({ measure }, i) => {
    if (!Number.isFinite(Number(measure))) return;
    const column = Math.floor((panel.x.at(xs[i]) - panel.left) / panel.x.band);
    const offset = 4 * (Math.floor((panel.y.at(ys[i]) - panel.top) / panel.y.band) * width + column);
    image.data.set(colors.rgb(Number(measure)), offset);
    image.data[offset + 3] = 255;
  });
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  const box = { x: panel.left, y: panel.top, width: panel.right - panel.left, height: panel.bottom - panel.top };
  const look = { class: "nf-raster", href: canvas.toDataURL(), preserveAspectRatio: "none" };
  panel.add("raster", svg("image", { ...box, ...look }), wholeGroup(scene, group));
  reachEach(scene, group, group.data);
}

/** @param {Scene} scene @param {Group} group */
function drawCells(scene, group) {
  if (group.data.length > MANY_CELLS) return drawRaster(scene, group);
  const { spec, panel, colors } = scene;
  const [dx, dy] = [panel.x.band / 2, panel.y.band / 2];
  // Neighbours that share a whole pixel's edge show no seam.
  const snap = Math.min(dx, dy) > 2 ? (/** @type {number} */ edge) => Math.round(edge + 1e-6) : Number;
  group.data.forEach((datum, i) => {
    const value = Number(datum.measure);
    if (!Number.isFinite(value)) return;
    const [[column, row], options] = [pointOf(scene, group.trace, datum), oneDatum(scene, group, i)];
    const [x, y] = [panel.x.at(column), panel.y.at(row)];
    panel.rectangle("cell", [x - dx, y - dy, x + dx, y + dy].map(snap), options, {
      class: "nf-cell",
      fill: colors.fill(value),
    });
    if (!group.trace.labelled) return;
    const text = format(datum.measure, measureFormat(spec, group.trace));
    const label = panel.label(column, row, text, { ...options, link: undefined, key: `${options.key}/label` });
    label.style.cssText = `fill:${colors.ink(value)};stroke:none`;
  });
}

/** Lines and rules give their end, where a direct label can go. @type {Record<string, (scene: Scene, group: Group) => Json>} */
export const LAYER_DRAWERS = {
  line: drawLine,
  dot: drawDots,
  bar: drawEach,
  rule: drawRules,
  histogram: drawBins,
  heatmap: drawCells,
};
