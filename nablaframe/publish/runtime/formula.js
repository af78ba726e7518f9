/** The formulas of derived values and claims, as in formula.py. */

import { own } from "./dom.js";
import { fullText, isNumber, roundTo } from "./format.js";

/** @typedef {(...values: Json[]) => Json} Operation */

/** As Python judges it. @param {Json} value */
export function truthy(value) {
  return value !== null && typeof value === "object" ? Object.keys(value).length > 0 : Boolean(value);
}

/** @param {Json} left @param {Json} right @returns {boolean} */
function equal(left, right) {
  if ([left, right].every((value) => isNumber(value) || typeof value === "boolean")) {
    return left <= right && left >= right;
  }
  if (!left || !right || typeof left !== "object" || typeof right !== "object") return left === right;
  const keys = Object.keys(left);
  if (Array.isArray(left) !== Array.isArray(right) || keys.length !== Object.keys(right).length) return false;
  return keys.every((key) => equal(left[key], own(right, key)));
}

/** Text goes by code point, where JavaScript's own order goes by UTF-16 unit. @param {Json} left @param {Json} right */
export function compare(left, right) {
  if (typeof left !== "string" || typeof right !== "string") return left < right ? -1 : left > right ? 1 : 0;
  let i = 0;
  while (i < left.length && left[i] === right[i]) i++;
  return (left.codePointAt(i) ?? -1) - (right.codePointAt(i) ?? -1);
}

/** Whole numbers stay exact past 2 ** 53, as Python's do. @param {Operation} operation @returns {Operation} */
function exact(operation) {
  return (...values) => {
    const rough = operation(...values.map(Number));
    const whole = values.every((value) => typeof value !== "number" || Number.isSafeInteger(value));
    const large = Math.abs(rough) >= 2 ** 53 || values.some((value) => typeof value === "bigint");
    if (!whole || !large) return rough;
    const result = operation(...values.map(BigInt));
    return Number.isSafeInteger(Number(result)) ? Number(result) : result;
  };
}

/** @type {Operation} */
function floorRemainder(left, right) {
  const rest = left % right;
  return rest && rest < 0 !== right < 0 ? rest + right : rest;
}

/** @type {Operation} */
function floorQuotient(left, right) {
  const quotient = (left - floorRemainder(left, right)) / right;
  return typeof quotient === "bigint" ? quotient : Math.round(quotient);
}

/** @type {Operation} */
function member(container, key) {
  const value = Array.isArray(container) ? container.at(key) : own(container, key);
  if (value === undefined) throw new Error(`There is no ${fullText(key)} in ${fullText(container, 60)}.`);
  return value;
}

/** @type {Operation} */
const along = (value, path) => path.reduce(member, value);
const add = exact((left, right) => left + right);
/** @type {(values: Json[]) => Json} */
const sum = (values) => values.reduce((total, value) => add(total, value), 0);
/** @type {(values: Json[]) => number} */
export const mean = (values) => Number(sum(values)) / values.length;

/** @param {Json[]} values */
export function deviation(values) {
  const centre = mean(values);
  const squares = values.map((value) => (Number(value) - centre) * (Number(value) - centre));
  return Math.sqrt(Number(sum(squares)) / (values.length - 1));
}

/** @param {Json[]} values */
function median(values) {
  const ranked = [...values].sort(compare);
  const middle = ranked.length >> 1;
  return ranked.length % 2 ? ranked[middle] : mean(ranked.slice(middle - 1, middle + 1));
}

/** @param {boolean} keep @returns {Operation} */
function filtering(keep) {
  return (/** @type {Json[]} */ items, path, op, ...rest) =>
    items.filter((item) => truthy(applyOperation(op, [along(item, path), ...rest])) === keep);
}

/** @param {Json[]} items */
function unique(items) {
  const seen = new Set();
  return items.filter((item, i) =>
    item !== null && typeof item === "object"
      ? items.findIndex((other) => equal(item, other)) === i
      : seen.size < seen.add(typeof item === "boolean" ? Number(item) : item).size,
  );
}

/** @type {Record<string, Operation>} */
const OPERATIONS = {
  "+": add,
  "-": exact((a, b) => a - b),
  "*": exact((a, b) => a * b),
  "/": (a, b) => Number(a) / Number(b),
  "//": exact(floorQuotient),
  "%": exact(floorRemainder),
  "**": (a, b) => (b < 0 || b > 4096 ? Number(a) ** Number(b) : exact((x, y) => x ** y)(a, b)),
  neg: exact((a) => -a),
  abs: exact((a) => (a < 0 ? -a : a)),
  sqrt: (a) => Math.sqrt(Number(a)),
  log: (a) => Math.log(Number(a)),
  exp: (a) => Math.exp(Number(a)),
  int: (a) => (typeof a === "bigint" ? a : Math.abs(a) < 2 ** 53 ? Math.trunc(a) : BigInt(a)),
  round: (a, places) => roundTo(isNumber(a) ? a : Number(a), places),
  "==": equal,
  "!=": (a, b) => !equal(a, b),
  "<": (a, b) => compare(a, b) < 0,
  "<=": (a, b) => compare(a, b) <= 0,
  ">": (a, b) => compare(a, b) > 0,
  ">=": (a, b) => compare(a, b) >= 0,
  in: (item, container) => {
    if (Array.isArray(container)) return container.some((other) => equal(item, other));
    return typeof container === "string" ? container.includes(item) : Object.hasOwn(container, item);
  },
  bool: truthy,
  not: (a) => !truthy(a),
  and: (a, b) => truthy(a) && truthy(b),
  or: (a, b) => truthy(a) || truthy(b),
  if: (condition, yes, no) => (truthy(condition) ? yes : no),
  list: (...items) => items,
  get: member,
  slice: (items, start, stop) => items.slice(start ?? undefined, stop ?? undefined),
  concat: (...lists) => lists.flat(),
  reverse: (items) => [...items].reverse(),
  len: (value) => (typeof value === "string" ? [...value] : Object.keys(value)).length,
  min: (/** @type {Json[]} */ items) => items.reduce((a, b) => (compare(b, a) < 0 ? b : a)),
  max: (/** @type {Json[]} */ items) => items.reduce((a, b) => (compare(b, a) > 0 ? b : a)),
  sum,
  mean,
  median,
  std: deviation,
  any: (items) => items.some(truthy),
  all: (items) => items.every(truthy),
  sort: (items, path, descending) =>
    [...items].sort((a, b) => compare(along(a, path), along(b, path)) * (descending ? -1 : 1)),
  unique,
  with: (/** @type {Json[]} */ rows, key, value) => rows.map((row) => ({ ...row, [key]: value })),
  each: (op, /** @type {Json[]} */ items, ...rest) => items.map((item) => applyOperation(op, [item, ...rest])),
  where: filtering(true),
  unless: filtering(false),
};

/** @param {string} op @param {Json[]} values */
function applyOperation(op, values) {
  if (!Object.hasOwn(OPERATIONS, op)) throw new Error(`“${op}” is not an operation.`);
  return OPERATIONS[op](...values);
}

/** @param {Json} formula @param {Json[]} inputs @returns {Json} */
export function evaluate(formula, inputs) {
  if (!Array.isArray(formula)) return formula;
  const [op, ...rest] = formula;
  if (op === "ev") return member(inputs, rest[0]);
  const values = rest.map((argument) => evaluate(argument, inputs));
  return applyOperation(op, values);
}

const INFIX = /^(\W+|in|and|or)$/;

/** The formula as one would write it. @param {Json} formula @param {string[]} names @returns {string} */
export function describe(formula, names, nested = false) {
  if (!Array.isArray(formula)) return fullText(formula);
  const [op, ...rest] = formula;
  if (op === "ev") return names[rest[0]];
  const operands = rest.map((argument) => describe(argument, names, true));
  if (op === "get") return `${operands[0]}[${operands[1]}]`;
  if (op === "each" && rest[0] === "get") return `${operands[1]}.${rest[2]}`;
  if (op === "where" || op === "unless") {
    const test = [rest[1].slice(1).join(".") || "item", ...(rest[2] === "bool" ? [] : [rest[2]]), ...operands.slice(3)];
    return `${operands[0]}[${op === "unless" ? "not " : ""}${test.join(" ")}]`;
  }
  if (rest.length === 2 && INFIX.test(op)) return nested ? `(${operands.join(` ${op} `)})` : operands.join(` ${op} `);
  const inner = rest.map((argument) => describe(argument, names)).join(", ");
  return op === "list" ? `[${inner}]` : `${op}(${inner})`;
}

/**
 * The formula with all but its last steps worked out, as in `0.12 < 0.62` or `mean([1, 3])`.
 * @param {Json} formula @param {Json[]} inputs
 */
export function worked(formula, inputs) {
  /** @type {string[]} */
  const texts = [];
  /** @param {Json} part @param {boolean} isTop @returns {Json} */
  const reduced = (part, isTop) => {
    if (!Array.isArray(part)) return part;
    const [op, ...rest] = part;
    const isLogic = op === "not" || INFIX.test(op);
    if (isLogic || (isTop && op !== "ev" && rest.length === 1)) {
      return [op, ...rest.map((argument) => reduced(argument, ["not", "and", "or"].includes(op)))];
    }
    return ["ev", texts.push(fullText(evaluate(part, inputs), 200)) - 1];
  };
  return describe(reduced(formula, true), texts);
}
