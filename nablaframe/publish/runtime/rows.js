/** From a source to its rows and their fields, by the rules of sources.py and rows.py. */

import { readData, readNumbers } from "./evidence.js";
import { isNumber, keyOf } from "./format.js";
import { fileRef, refStep } from "./refs.js";
import { nestedLists } from "./tensors.js";

/** @typedef {Cell | Json[]} Nest A cell, or a list of nests. */

/** @type {Cell} */
const ABSENT = { value: null, ref: "" };
const PLAIN_NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?(e-\d+)?$/;

/** @param {Json} node */
function isContainer(node) {
  return node !== null && typeof node === "object";
}

/**
 * @param {Source} source
 * @param {boolean} asRows Whether a tensor is to be a nest of lists.
 * @returns {Promise<Match[]>}
 */
export async function matchesOf({ parts, steps }, asRows) {
  let level = await Promise.all(
    parts.map(async ({ file, tensor, fields }) => {
      const ref = fileRef(file) + (tensor === null ? "" : refStep(tensor));
      const value = await (tensor === null ? readData(file) : readNumbers(file, tensor));
      return { value: tensor !== null && asRows ? nestedLists(value) : value, ref, file, fields, origin: ref };
    }),
  );
  let fixed = true;
  for (const step of steps) {
    const pattern = step.pattern === null ? null : new RegExp(`^(?:${step.pattern})$`, "s");
    fixed &&= !pattern;
    /** @type {Match[]} */
    const below = [];
    for (const match of level) {
      for (const key of isContainer(match.value) ? Object.keys(match.value) : []) {
        const found = pattern ? pattern.exec(key) : key === step.key && [key];
        if (!found) continue;
        const fields = { ...match.fields };
        step.names.forEach((name, i) => {
          fields[name] = PLAIN_NUMBER.test(found[i + 1]) ? Number(found[i + 1]) : found[i + 1];
        });
        const ref = match.ref + refStep(key);
        below.push({ value: match.value[key], ref, file: match.file, fields, origin: fixed ? ref : match.origin });
      }
    }
    level = below;
  }
  return level;
}

/** @param {Json} node @param {string} ref @returns {Nest} */
function leavesOf(node, ref) {
  if (Array.isArray(node)) return node.map((item, i) => leavesOf(item, `${ref}/${i}`));
  return typeof node === "object" ? ABSENT : { value: node, ref };
}

/** A dot parts two steps, unless a key holds it. @param {Json} node @param {string} ref @param {string} path @returns {Nest} */
function walk(node, ref, path) {
  if (Array.isArray(node)) {
    const [, head, rest] = /^(\d+)(?:\.(.*))?$/s.exec(path) ?? [];
    if (!head) return node.map((item, i) => walk(item, `${ref}/${i}`, path));
    const i = Number(head);
    if (i >= node.length) return ABSENT;
    return rest ? walk(node[i], `${ref}/${i}`, rest) : leavesOf(node[i], `${ref}/${i}`);
  }
  if (!isContainer(node)) return ABSENT;
  if (Object.hasOwn(node, path)) return leavesOf(node[path], ref + refStep(path));
  for (let dot = path.length - 1; dot >= 0; dot--) {
    const head = path.slice(0, dot);
    if (path[dot] === "." && Object.hasOwn(node, head))
      return walk(node[head], ref + refStep(head), path.slice(dot + 1));
  }
  return ABSENT;
}

/** @param {Match} match @param {Json} node @param {string} ref @param {string} field @returns {Nest} */
function fieldOf(match, node, ref, field) {
  if (Object.hasOwn(match.fields, field)) return { value: match.fields[field], ref: "" };
  const isList = Array.isArray(node);
  if (field === "value" && (isList || !isContainer(node))) return leavesOf(node, ref);
  const nest = field === "index" && isList ? ABSENT : walk(node, ref, field);
  return nest === ABSENT && field === "file" ? { value: match.file, ref: "" } : nest;
}

/** @param {Trace} trace @param {string} field @returns {(record: FieldRecord) => Cell} */
export function cellReader(trace, field) {
  const place = trace.fields.indexOf(field);
  return place < 0 ? () => ABSENT : (record) => record.cells[place];
}

/** @param {Json} value @param {Trace["where"][number]} condition */
function satisfies(value, { among, without, least, most }) {
  if (least !== null && !(isNumber(value) && value >= least)) return false;
  if (most !== null && !(isNumber(value) && value <= most)) return false;
  return !without.includes(keyOf(value)) && (!among.length || among.includes(keyOf(value)));
}

/**
 * One record for each row, or, where its fields hold lists, for each place in those lists.
 * @param {Trace} trace @param {Match[]} matches
 */
export function recordsOf(trace, matches) {
  /** @type {FieldRecord[]} */
  let records = [];
  const counter = trace.fields.indexOf("index");

  /** @param {Nest[]} nests @param {string} origin @param {number} index */
  function zipLists(nests, origin, index) {
    const list = nests.find(Array.isArray);
    if (!list) {
      if (nests[counter] === ABSENT) nests[counter] = { value: index, ref: "" };
      records.push({ cells: /** @type {Cell[]} */ (nests), origin });
      return;
    }
    for (let i = 0; i < list.length; i++) {
      const inner = nests.map((nest) => (Array.isArray(nest) ? nest[i] : nest));
      zipLists(inner, origin, i);
    }
  }

  matches.forEach((match, place) => {
    const isList = Array.isArray(match.value);
    /** @type {Json[]} */ (isList ? match.value : [match.value]).forEach((node, i) => {
      const ref = isList ? `${match.ref}/${i}` : match.ref;
      const nests = trace.fields.map((field) => fieldOf(match, node, ref, field));
      zipLists(nests, match.origin, isList ? i : place);
    });
  });
  for (const condition of trace.where) {
    const cell = cellReader(trace, condition.field);
    records = records.filter((record) => satisfies(cell(record).value, condition));
  }
  const placing = [trace.x, trace.y, trace.value].filter(Boolean).map((field) => cellReader(trace, field));
  return records.filter((record) => placing.every((cell) => cell(record).value !== null));
}
