/** A declared table, which a reader can sort by any column. */

import { fieldLabel, valueLabel } from "./about.js";
import { button, html } from "./dom.js";
import { isNumber } from "./format.js";
import { inspectElement } from "./inspector.js";
import { cellReader } from "./rows.js";

const MANY_ROWS = 200;
const BLOCK_ROWS = 40; // as .nf-blocks has it
const collator = new Intl.Collator("en", { numeric: true });

/** Missing values go last, whichever way the column is sorted. @param {Json} a @param {Json} b @param {number} sign */
function cellOrder(a, b, sign) {
  const [aMissing, bMissing] = [a, b].map((value) => value === null || Number.isNaN(value));
  if (aMissing || bMissing) return Number(aMissing) - Number(bMissing);
  return sign * (isNumber(a) && isNumber(b) ? Number(a > b) - Number(a < b) : collator.compare(String(a), String(b)));
}

/** One tab stop for the whole body: the arrow keys move between cells. @param {HTMLTableElement} table */
function roam(table) {
  table.querySelector("td")?.setAttribute("tabindex", "0");
  table.addEventListener("keydown", (event) => {
    const cell = /** @type {HTMLTableCellElement} */ (event.target);
    if (!cell.matches("td")) return;
    if (event.key === "Enter" && cell.dataset.ev) return inspectElement(cell, true);
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    const row = /** @type {HTMLTableRowElement} */ (cell.parentElement).rowIndex;
    const next = move && table.rows[row + move[0]]?.cells[cell.cellIndex + move[1]];
    if (!next?.matches("td")) return;
    event.preventDefault();
    cell.removeAttribute("tabindex");
    next.tabIndex = 0;
    next.focus();
  });
}

/**
 * With its columns' widths given, a browser lays out only the blocks of rows that are in view.
 * @param {HTMLTableElement} table @param {number[]} letters Each column's longest text.
 */
function layOutInBlocks(table, letters) {
  const widths = letters.map((count) => count + 3);
  table.classList.add("nf-blocks");
  table.style.minWidth = `${widths.reduce((sum, width) => sum + width)}ch`;
  table.style.setProperty("--columns", widths.map((width) => `minmax(0, ${width}fr)`).join(" "));
}

/** `state.sort` is a column, with "-" before it for descending order. @param {Spec} spec @param {View} view */
export function drawTable(spec, { canvas, groups, state, set }) {
  const [trace] = spec.traces;
  const cells = trace.show.map((field) => cellReader(trace, field));
  const rows = groups.flatMap((group) => group.data.map(({ record }, i) => ({ record, key: `${group.key}/${i}` })));
  const sorted = trace.show.findIndex((field) => [field, `-${field}`].includes(state.sort));
  const sign = state.sort === trace.show[sorted] ? 1 : -1;
  if (sorted >= 0) rows.sort((a, b) => cellOrder(cells[sorted](a.record).value, cells[sorted](b.record).value, sign));
  const classes = cells.map((cell) => (rows.some(({ record }) => isNumber(cell(record).value)) ? "nf-num" : null));

  const headings = trace.show.map((field, j) => {
    const order = j === sorted ? (sign > 0 ? "ascending" : "descending") : null;
    const sort = order === "ascending" ? `-${field}` : field;
    const toggle = button(fieldLabel(spec, field), () => set({ sort }), { "data-focus": `sort-${j}` });
    return html("th", { scope: "col", class: classes[j], "aria-sort": order }, toggle);
  });
  const table = html("table", { class: "nf-sortable" }, html("thead", {}, html("tr", {}, ...headings)));
  const letters = headings.map((heading) => Math.min(16, heading.textContent.length + 3));
  const isLong = rows.length > MANY_ROWS;
  let body = table.createTBody();
  for (const [i, { record, key }] of rows.entries()) {
    if (isLong && i && i % BLOCK_ROWS === 0) body = table.createTBody();
    const row = body.appendChild(html("tr"));
    cells.forEach((cell, j) => {
      const { value, ref } = cell(record);
      const mark = {
        class: classes[j],
        "data-mark": "entry",
        "data-key": `${key}/${j}`,
        "data-ev": ref || record.origin,
      };
      const text = valueLabel(spec, trace.show[j], value);
      letters[j] = Math.max(letters[j], Math.min(40, text.length));
      row.append(html("td", value === null ? { class: classes[j] } : mark, text));
    });
  }
  if (isLong) layOutInBlocks(table, letters);
  roam(table);
  canvas.append(html("div", { class: "nf-scroll nf-data" }, table));
}
