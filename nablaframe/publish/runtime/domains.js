/** What a declared chart's axes span. They hold still from state to state and facet to facet, unless declared `free`. */

import { measureFormat } from "./about.js";
import { FEW_CATEGORIES, widest } from "./axes.js";
import { extent } from "./dom.js";
import { format, keyOf } from "./format.js";
import { binCounts } from "./groups.js";

/** @typedef {"x" | "y" | "color"} AxisName */
/** @typedef {{ range: number[], distinct: number[], whole: boolean }} Span */

/** @type {WeakMap<Group, Partial<Record<AxisName, Span>>>} */
const spans = new WeakMap();

/** @param {Spec} spec @param {Group} group @param {AxisName} name @returns {Json[]} */
function valuesOn(spec, group, name) {
  const { trace, data } = group;
  if (trace.mark === "histogram") return name === "x" ? spec.edges : binCounts(group, spec.edges).filter(Boolean);
  if (name === "color") return trace.value ? data.map((datum) => datum.measure) : [];
  if (name !== trace.along) return data.map((datum) => datum.across);
  const along = data.map((datum) => datum.along);
  return trace.low || trace.over ? along.concat(data.flatMap((datum) => [datum.low, datum.high])) : along;
}

/** @param {Spec} spec @param {Group} group @param {AxisName} name @returns {Span} */
function spanOf(spec, group, name) {
  const known = spans.get(group) ?? {};
  if (!known[name]) {
    const values = valuesOn(spec, group, name).filter((value) => value !== null);
    const { scale, times } = spec.axes[name];
    const numbers = values.map(scale === "time" ? (value) => times[value] : Number).filter(Number.isFinite);
    known[name] = { range: extent(numbers), distinct: numbers.slice(0, 64), whole: numbers.every(Number.isInteger) };
    spans.set(group, known);
  }
  return known[name];
}

/** Room for the values that stand past the ends of bars. @param {Spec} spec @param {Group[]} bars @param {number[]} range */
function labelRoom(spec, bars, range) {
  const labelled = bars.filter(({ trace }) => trace.labelled);
  if (!labelled.length) return [0, 0];
  const texts = labelled.flatMap(({ trace, data }) => data.map((d) => format(d.measure, measureFormat(spec, trace))));
  const room = labelled[0].trace.along === "y" ? 12 : widest(texts) + 2;
  return [range[0] < 0 ? room + 4 : 0, range[1] >= 0 ? room : 0];
}

/**
 * @param {Spec} spec @param {AxisName} name
 * @param {Group[]} everywhere The groups of all states and panels.
 * @param {Group[]} here Those being drawn.
 * @returns {AxisOptions}
 */
export function axisFor(spec, name, everywhere, here) {
  const axis = spec.axes[name];
  if (axis.scale === "category") {
    if (axis.categories.length > FEW_CATEGORIES || here.some((group) => group.data.length > 4096)) return axis;
    const present = new Set(here.flatMap((group) => valuesOn(spec, group, name).map(keyOf)));
    const keep = (/** @type {string} */ _, /** @type {number} */ i) => present.has(axis.categories[i]);
    return { ...axis, categories: axis.categories.filter(keep), labels: axis.labels.filter(keep) };
  }
  const groups = axis.free ? here : everywhere;
  const found = groups.map((group) => spanOf(spec, group, name));
  let range = extent(found.flatMap((span) => span.range));
  const whole = found.every((span) => span.whole);
  const bars = groups.filter(({ trace }) => trace.mark === "bar" && trace.along === name);
  const hasBins = groups.some(({ trace }) => trace.mark === "histogram");
  if (bars.length || (hasBins && name === "y")) {
    range = axis.scale === "log" ? [range[0] / 2, range[1]] : extent([0, ...range]);
  }
  if (name === "color" && range[0] < 0 && range[1] > 0)
    range = [-1, 1].map((sign) => sign * Math.max(-range[0], range[1]));

  const isBase = groups.some(({ trace }) => trace.mark === "line" && trace.along !== name);
  const isExact = axis.domain.length > 0 || name === "color" || isBase || (hasBins && name === "x");
  const distinct = [...new Set(found.flatMap((span) => span.distinct))].sort((a, b) => a - b);
  const hasDots = groups.some(({ trace }) => trace.mark === "dot");
  return {
    ...axis,
    domain: axis.domain.length ? axis.domain : range,
    nice: !isExact,
    whole,
    ticks: isBase && whole && axis.scale !== "time" && distinct.length <= 12 ? distinct : undefined,
    inset: bars.length
      ? labelRoom(spec, bars, range)
      : hasDots && name === "x"
        ? [6, axis.scale === "time" ? 6 : 0]
        : undefined,
  };
}
