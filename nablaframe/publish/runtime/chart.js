/** A declared chart: its facets laid out for the width, its layers, and its direct labels or legend. */

import { measureFormat, seriesOf } from "./about.js";
import { colorScale } from "./colors.js";
import { html, textWidth } from "./dom.js";
import { axisFor } from "./domains.js";
import { format, keyOf } from "./format.js";
import { acrossOf, originsOf } from "./groups.js";
import { FEW_VERTICES, LAYER_DRAWERS } from "./layers.js";
import { Panel } from "./panel.js";
import { legend } from "./symbols.js";

const FACET_GAP = 24; // as .nf-facets has it

/** The lines whose x a slider moves along. @param {Spec} spec @param {Group[]} groups */
function scrubbedLines(spec, groups) {
  const sliders = spec.controls.filter((control) => control.kind === "slider").map((control) => control.name);
  return groups.filter(({ trace }) => trace.mark === "line" && sliders.includes(trace.x));
}

/** The values of a series' lines at the cursor. @param {Spec} spec @param {Group[]} lines @param {string} option */
function readouts(spec, lines, option) {
  const marks = lines.flatMap(({ key, trace, series, each, data }) => {
    const datum = each ? undefined : data.find(({ across }) => keyOf(across) === option);
    if (!datum) return [];
    const names = { "data-mark": "readout", "data-key": `${key}/readout`, "data-series": series };
    const formula = trace.over ? JSON.stringify(["mean", ["list", ...datum.refs.map((_, i) => ["ev", i])]]) : null;
    const source = { "data-ev": datum.refs.join(" "), "data-formula": formula };
    return [html("span", { ...names, ...source }, format(datum.measure, measureFormat(spec, trace)))];
  });
  return html("span", { class: "nf-readout" }, ...marks);
}

/** @param {Spec} spec @param {Group[]} groups @param {State} state */
function legendFor(spec, groups, state) {
  const scrubbed = spec.facet ? [] : scrubbedLines(spec, groups);
  const entries = spec.series.flatMap((series) => {
    // A series that an axis names needs no entry.
    const own = groups.filter(
      ({ trace, series: key }) =>
        key === series.key && (trace.mark === "rule" || trace.mark === "histogram" || trace[acrossOf(trace)]),
    );
    const lines = scrubbed.filter((group) => group.series === series.key);
    if (!own.length || !(series.label || lines.length)) return [];
    /** @type {string[]} */
    const kinds = own.map(({ trace }) => trace.mark);
    if (own.some(({ trace, data }) => trace.mark === "line" && !trace.each && data.length <= FEW_VERTICES))
      kinds.push("dot");
    return [{ series, kinds, extra: lines.length ? readouts(spec, lines, state[scrubbed[0].trace.x]) : undefined }];
  });
  return entries.length ? legend(entries) : "";
}

/** The room that direct labels take, or 0 where a legend serves better. @param {Spec} spec @param {Group[]} groups @param {number} width */
function gutterFor(spec, groups, width) {
  const endsOnRight = groups.every(({ trace }) => ["line", "rule"].includes(trace.mark) && trace.along === "y");
  const labels = [...new Set(groups.map((group) => seriesOf(spec, group.series).label))].filter(Boolean);
  if (spec.facet || !endsOnRight || !labels.length || scrubbedLines(spec, groups).length) return 0;
  const gutter = Math.max(...labels.map((label) => textWidth(label, true))) + 18;
  return gutter <= width * 0.28 && labels.length * 16 <= (spec.height ?? 200) ? gutter : 0;
}

/** The series that stand side by side within a category. @param {Spec} spec @param {Group[]} groups */
function slotsOf(spec, groups) {
  const dodged = groups.filter(
    ({ trace }) => trace.mark === "bar" || (trace.mark === "dot" && (trace.low || trace.over)),
  );
  return spec.series.map(({ key }) => key).filter((key) => dodged.some((group) => group.series === key));
}

/** @param {Spec} spec @param {Group[]} groups @param {AxisOptions} x @param {AxisOptions} y @param {number} width */
function heightFor(spec, groups, x, y, width) {
  const rows = y.categories?.length ?? 0;
  if (groups.some(({ trace }) => trace.mark === "heatmap")) {
    const square = Math.min(34, (width - 50) / (x.categories?.length ?? 1)) * rows;
    return { height: spec.height ?? Math.min(460, Math.max(square, Math.min(rows * 16, 160))) };
  }
  if (y.scale !== "category") return { height: spec.height ?? Math.round(Math.min(280, Math.max(170, width * 0.48))) };
  const slots = groups.some(({ trace }) => trace.y) ? slotsOf(spec, groups).length : 1;
  const hasBars = groups.some(({ trace }) => trace.mark === "bar");
  return { height: spec.height ?? 0, row: Math.max(rows > 30 ? 20 : 28, slots * (hasBars ? 20 : 11) + 6) };
}

/** @param {Spec} spec @param {View} view @param {Group[]} everywhere The groups of all states. @returns {Panel[]} */
export function drawChart(spec, { canvas, width, state, groups }, everywhere) {
  const facets = spec.panels.filter(({ key }) => groups.some((group) => !key || group.panel === key));
  if (!facets.length) {
    canvas.append(html("p", { class: "nf-empty" }, "Nothing was recorded for this choice."));
    return [];
  }
  const crowded = spec.axes.x.categories.length > 6 || spec.traces.some((trace) => trace.labelled);
  const fitting = Math.max(1, Math.floor((width + FACET_GAP) / ((crowded ? 280 : 200) + FACET_GAP)));
  const columns = Math.ceil(facets.length / Math.ceil(facets.length / fitting));
  const panelWidth = Math.floor((width - (columns - 1) * FACET_GAP) / columns);
  const gutter = gutterFor(spec, groups, width);
  const bare = spec.traces.some((trace) => trace.mark === "heatmap");
  const colors = colorScale(bare ? axisFor(spec, "color", everywhere, groups) : {});
  const grid = html("div", { class: "nf-facets" });
  canvas.append(gutter ? "" : legendFor(spec, groups, state), grid, bare ? colors.key(Math.min(width, 280)) : "");

  return facets.map(({ key, label }) => {
    const here = groups.filter((group) => group.panel === null || group.panel === key);
    const [x, y] = [axisFor(spec, "x", everywhere, here), axisFor(spec, "y", everywhere, here)];
    const { height, row } = heightFor(spec, here, x, y, panelWidth);
    const panel = new Panel(grid, { key, title: label, width: panelWidth, height, x, y: { ...y, row }, gutter, bare });
    const [scrubbed] = scrubbedLines(spec, here);
    if (scrubbed) panel.rule("x", state[scrubbed.trace.x], { key: "cursor", ev: originsOf(scrubbed) }, "cursor");
    const scene = { spec, panel, colors, slots: slotsOf(spec, here) };
    const ends = here.map((group) => LAYER_DRAWERS[group.trace.mark](scene, group)).filter((end) => end?.series.label);
    if (gutter) panel.nameLines([...new Map(ends.map((end) => [end.series.key, end])).values()]);
    return panel;
  });
}
