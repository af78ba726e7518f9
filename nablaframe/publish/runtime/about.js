/** A declared chart's words: labels, formats, and what the tooltip says of a datum. */

import { own } from "./dom.js";
import { format, isNumber, keyOf } from "./format.js";
import { acrossOf, measuredField } from "./groups.js";
import { cellReader } from "./rows.js";
import { PLAIN_SERIES } from "./symbols.js";

/** @type {Record<string, string>} */
const SPREADS = { range: "range", sd: "± deviation", se: "± standard error" };

/** @param {Spec} spec @param {string} key */
export function seriesOf(spec, key) {
  return spec.series.find((series) => series.key === key) ?? { ...PLAIN_SERIES, key, label: key };
}

/** @param {Spec} spec @param {string} field @returns {string} */
export function fieldLabel(spec, field) {
  return own(spec.labels, field) ?? field.replaceAll("_", " ");
}

/** @param {Spec} spec @param {string} field @param {Json} value @returns {string} */
export function valueLabel(spec, field, value) {
  const named =
    own(spec.labels, `${field}=${keyOf(value)}`) ?? (isNumber(value) ? null : own(spec.labels, keyOf(value)));
  return named ?? format(value, own(spec.formats, field));
}

/** @param {Spec} spec @param {Trace} trace @returns {string} */
export function measureFormat(spec, trace) {
  return own(spec.formats, measuredField(trace)) ?? spec.axes[trace.value ? "color" : trace.along].format;
}

/** @param {Group} group @param {Datum} datum */
export function linkOf({ trace }, { record }) {
  return trace.link.replace(/\{([^{}]+)\}/g, (_, field) => keyOf(cellReader(trace, field)(record).value)) || undefined;
}

/** @param {Spec} spec @param {Group} group @param {Datum} datum @returns {About} */
export function aboutDatum(spec, group, datum) {
  const { trace } = group;
  const series = seriesOf(spec, group.series);
  /** @param {"x" | "y"} name @param {Json} value */
  const place = (name, value) => {
    const axis = spec.axes[name];
    const text = axis.labels[axis.categories.indexOf(keyOf(value))] ?? format(value, axis.format);
    return trace[name] ? [[axis.label || fieldLabel(spec, trace[name]), text]] : [];
  };
  /** @param {Json} value */
  const measured = (value) => format(value, measureFormat(spec, trace));
  const isMeasured = trace.value || spec.axes[trace.along].scale !== "category";
  const lines = [
    ...place(acrossOf(trace), datum.across),
    ...(trace.value || !isMeasured ? place(trace.along, datum.along) : []),
  ];
  if (isMeasured) {
    const name = spec.axes[trace.value ? "color" : trace.along].label || "value";
    lines.push([trace.over ? `${name}, mean of ${datum.refs.length}` : name, measured(datum.measure)]);
  }
  if (datum.low !== null && datum.high !== null) {
    lines.push([trace.over ? SPREADS[trace.spread] : "interval", `${measured(datum.low)} to ${measured(datum.high)}`]);
  }
  for (const field of [trace.each, ...trace.show].filter(Boolean)) {
    lines.push([fieldLabel(spec, field), valueLabel(spec, field, cellReader(trace, field)(datum.record).value)]);
  }
  const formula = trace.over ? ["mean", ["list", ...datum.refs.map((_, i) => ["ev", i])]] : undefined;
  const ev = [...new Set([...datum.refs, ...datum.intervalRefs])].join(" ");
  return { title: series.label, series, lines, ev, formula, link: linkOf(group, datum) };
}
