/** Records gathered by state, panel and series, and averaged where a layer says `over`, as in groups.py. */

import { extent, gather } from "./dom.js";
import { keyOf } from "./format.js";
import { deviation, mean } from "./formula.js";
import { cellReader, recordsOf } from "./rows.js";

/** The axis that does not carry the measurement. @param {Trace} trace */
export function acrossOf(trace) {
  return trace.along === "y" ? "x" : "y";
}

/** @param {Trace} trace */
export function measuredField(trace) {
  return trace.value || trace[trace.along];
}

/** The containers behind a mark that stands for many values. @param {Group} group */
export function originsOf(group) {
  const origins = new Set();
  let last = "";
  for (const { record } of group.data) {
    if (record.origin !== last) origins.add(record.origin);
    last = record.origin;
  }
  return [...origins].join(" ");
}

/** @param {Trace} trace @param {FieldRecord[]} records @param {string} series @returns {Datum[]} */
function dataOf(trace, records, series) {
  const fields = [
    trace[acrossOf(trace)],
    trace[trace.along],
    measuredField(trace),
    trace.low,
    trace.high,
    trace.series,
  ];
  const [across, along, measure, low, high, named] = fields.map((field) => cellReader(trace, field));
  const bySeries = trace.mark === "dot" || trace.mark === "bar";
  return records.map((record) => {
    const { value, ref } = measure(record);
    const refs = [typeof value === "string" ? named(record).ref : "", ref, across(record).ref].filter(Boolean);
    return {
      across: across(record).value ?? (bySeries ? series : null),
      along: along(record).value,
      measure: value,
      low: low(record).value,
      high: high(record).value,
      refs: refs.length ? refs : [record.origin],
      intervalRefs: [low(record).ref, high(record).ref].filter(Boolean),
      record,
    };
  });
}

/** @param {number[]} values @param {string} spread @returns {(number | null)[]} The mean, and its interval. */
function summary(values, spread) {
  if (!values.every(Number.isFinite)) return [Number.NaN, null, null];
  const centre = mean(values);
  if (spread === "none" || values.length < 2) return [centre, null, null];
  if (spread === "range") return [centre, ...extent(values)];
  const half = deviation(values) / (spread === "se" ? Math.sqrt(values.length) : 1);
  return [centre, centre - half, centre + half];
}

/** @param {Trace} trace @param {Datum[]} data @returns {Datum[]} */
function averaged(trace, data) {
  const places = gather(data, (datum) => `${keyOf(datum.across)}\0${trace.value && keyOf(datum.along)}`);
  return [...places.values()].map((members) => {
    const values = members.map((member) => Number(member.measure));
    const [measure, low, high] = summary(values, trace.spread);
    const refs = members.map((member) => member.refs[0]);
    const along = trace.value ? members[0].along : measure;
    return { ...members[0], along, measure, low, high, refs, intervalRefs: refs };
  });
}

/** @param {Trace} trace @param {string} facet @param {Match[]} matches @returns {Group[]} */
function groupsOfTrace(trace, facet, matches) {
  const cells = [...trace.filters, facet, trace.series, trace.each].map((field) => cellReader(trace, field));
  /** @param {FieldRecord} record */
  const keysOf = (record) => cells.map((cell) => (cell(record).value === null ? null : keyOf(cell(record).value)));
  const buckets = gather(recordsOf(trace, matches), (record) => JSON.stringify(keysOf(record)));
  return [...buckets.values()].map((records, i) => {
    const keys = keysOf(records[0]);
    const [panel, value, each] = keys.splice(-3);
    const series = [trace.series && keyOf(value), trace.name].filter(Boolean).join(" · ");
    let data = dataOf(trace, records, series);
    if (trace.over) data = averaged(trace, data);
    else if (trace.mark === "rule") data = [...new Map(data.map((datum) => [keyOf(datum.measure), datum])).values()];
    return { key: `${trace.key}/${i}`, trace, when: keys, panel, series, each: each ?? "", data };
  });
}

/** Every group that some state shows. @param {Spec} spec @param {Match[][]} sources */
export function groupsOf(spec, sources) {
  const offered = spec.controls.map((control) => new Set([null, ...control.options]));
  return spec.traces
    .flatMap((trace) => groupsOfTrace(trace, spec.facet, sources[trace.source]))
    .filter((group) => group.when.every((option, i) => offered[i].has(option)));
}

/** @param {Spec} spec @param {Group[]} groups @param {State} state */
export function groupsIn(spec, groups, state) {
  return groups.filter((group) =>
    group.when.every((option, i) => option === null || option === state[spec.controls[i].name]),
  );
}

/** @param {Group} group @param {number[]} edges */
export function binCounts(group, edges) {
  const counts = edges.slice(1).map(() => 0);
  for (const datum of group.data) {
    const value = Number(datum.measure);
    if (!Number.isFinite(value)) continue;
    let [first, last] = [0, counts.length - 1];
    while (first < last) {
      const middle = (first + last + 1) >> 1;
      if (edges[middle] <= value) first = middle;
      else last = middle - 1;
    }
    counts[first]++;
  }
  return counts;
}
