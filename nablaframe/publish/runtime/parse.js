/** JSON, JSON Lines, CSV and TSV, read to the same values as nablaframe.evidence reads them. */

import { own } from "./dom.js";

// Python writes NaN and Infinity, which JSON.parse refuses, and integers that it would round.
const UNUSUAL = /NaN|Infinity|(?<![\d.])\d{16}/;
const STRING_OR_UNUSUAL = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?Infinity|NaN|(?<![\d.eE+-])-?\d{16,}(?![\d.eE]))/g;
const ESCORT = "\0number";

/** @param {string} digits */
function wholeNumber(digits) {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

/** @param {string} text @returns {Json} */
export function parseJson(text) {
  if (!UNUSUAL.test(text)) return JSON.parse(text);
  const escorted = text.replace(STRING_OR_UNUSUAL, (all, token) => (token ? JSON.stringify({ [ESCORT]: token }) : all));
  return JSON.parse(escorted, (_, value) => {
    const token = value?.[ESCORT];
    return token === undefined ? value : /\d/.test(token) ? wholeNumber(token) : Number(token);
  });
}

/** The rows that hold anything, by RFC 4180. @param {string} text @param {string} delimiter */
function delimitedRows(text, delimiter) {
  const separator = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const field = new RegExp(` *(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "gy");
  const rows = [];
  let row = [];
  for (const [, quoted, bare, end] of text.matchAll(field)) {
    row.push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (end === delimiter) continue;
    if (row.some(Boolean)) rows.push(row);
    row = [];
  }
  return rows;
}

/** @typedef {{ name: string, index: number, numeric: boolean, spelled: Record<string, string> }} ColumnLayout */

/** @param {string | undefined} cell @param {ColumnLayout} column */
function cellValue(cell, { numeric, spelled }) {
  if (!cell) return null;
  return numeric ? parseJson(own(spelled, cell) ?? cell) : cell;
}

/**
 * The build has worked out how the table is laid out; the values are read here, from the hashed bytes.
 * @param {string} text @param {{ delimiter: string, skip: number[], columns: ColumnLayout[] }} layout
 */
function parseTable(text, { delimiter, skip, columns }) {
  const notData = new Set(skip);
  return delimitedRows(text, delimiter)
    .filter((_, i) => !notData.has(i))
    .map((row) => Object.fromEntries(columns.map((column) => [column.name, cellValue(row[column.index], column)])));
}

/** @param {string} file @param {Uint8Array} bytes @param {string | undefined} layout A table's, as JSON. */
export function parseFile(file, bytes, layout) {
  const text = new TextDecoder().decode(bytes);
  if (layout) return parseTable(text, JSON.parse(layout));
  if (!/\.(jsonl|ndjson)$/i.test(file)) return parseJson(text);
  const lines = text.split(/[\r\n]/).map((line) => line.trim());
  return lines.filter(Boolean).map(parseJson);
}
