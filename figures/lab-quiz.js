// What the lab's figures share: their arithmetic, their tables, and the prediction that comes before an answer.

export const { format, html } = Nablaframe.kit;

/**
 * @typedef {object} Question
 * @property {string} label
 * @property {string | number} answer
 * @property {string[]} [options] Without them, the reader types a number.
 */

/** Anything smaller than this is rounding from a square root. */
const ROUNDING = 1e-12;
export const SUBSCRIPTS = ["₁", "₂", "₃", "₄"];

/** @param {number} value */
export function tidy(value) {
  return Math.abs(value) < ROUNDING ? 0 : value;
}

/** @param {number[]} u @param {number[]} v */
export function dot(u, v) {
  return tidy(u.reduce((sum, value, i) => sum + value * v[i], 0));
}

/** @param {number[][]} rows */
export function transposed(rows) {
  return rows[0].map((_, j) => rows.map((row) => row[j]));
}

/** @param {number[]} vector */
export function written(vector) {
  return `(${vector.map((value) => format(value)).join(", ")})`;
}

/** @param {string[]} headings @param {{ name: string, cells: (Node | string)[], look?: string }[]} rows */
export function grid([corner, ...headings], rows) {
  const head = html("tr", {}, html("th", { scope: "col" }, corner));
  head.append(...headings.map((heading) => html("th", { scope: "col" }, heading)));
  const body = rows.map(({ name, cells, look }) =>
    html("tr", { class: look }, html("th", { scope: "row" }, name), ...cells.map((cell) => html("td", {}, cell))),
  );
  return html("table", { class: "lab-table" }, html("thead", {}, head), html("tbody", {}, ...body));
}

/** Stands where an answer will be. */
export function covered() {
  return html("span", { class: "lab-covered" }, "?");
}

/** Two columns where there is room, and otherwise one above the other. @param {View} view @param {number} share Of the first. */
export function halves({ canvas, width }, share) {
  const widths = width < 560 ? [width, width] : [share, 1 - share].map((part) => Math.floor(part * (width - 24)));
  const boxes = widths.map((pixels) => ({ width: pixels, element: html("div", { style: `width:${pixels}px` }) }));
  canvas.append(html("div", { class: "nf-facets lab-halves" }, ...boxes.map(({ element }) => element)));
  return boxes;
}

/** @param {Question} question @param {number} i */
function field({ label, options }, i) {
  const name = String(i);
  if (!options) {
    return html(
      "label",
      {},
      html("span", {}, label),
      html("input", { type: "number", step: "any", name, required: "" }),
    );
  }
  const choices = options.map((value) =>
    html("label", {}, html("input", { type: "radio", name, value, required: "" }), html("span", {}, value)),
  );
  return html("fieldset", {}, html("legend", {}, label), html("div", { class: "nf-choices" }, ...choices));
}

/** @param {Question} question @param {string} guess */
function marked({ label, answer }, guess) {
  const [said, truth] = typeof answer === "number" ? [format(Number(guess)), format(answer)] : [guess, answer];
  const isRight = typeof answer === "number" ? Number(guess) === answer : guess === answer;
  const verdict = isRight ? `✓ ${said}` : `✗ ${said}. Answer: ${truth}`;
  return html("li", {}, html("span", {}, label), " ", html("b", { class: isRight ? "nf-green" : "nf-red" }, verdict));
}

/**
 * Asks, or marks what the reader answered. A prediction is made once for each `key`, and can't be changed.
 * @param {View} view @param {string} key @param {string} prompt @param {Question[]} questions
 * @returns {boolean} Whether the figure may show its answers.
 */
export function predicted({ canvas, state, memory, redraw }, key, prompt, questions) {
  if (state.answers === "shown") return true;
  /** @type {string[] | undefined} */
  const guesses = memory[key];
  const title = html("p", {}, html("b", {}, guesses ? "Your prediction. " : "Predict. "), prompt);
  // The button and the marks share a focus name, so that a screen reader goes from one to the other.
  if (guesses) {
    const marks = html("ul", {}, ...questions.map((question, i) => marked(question, guesses[i])));
    canvas.append(html("div", { class: "lab-quiz", tabindex: -1, "data-focus": "quiz" }, title, marks));
    return true;
  }
  const submit = html("button", { "data-focus": "quiz" }, "Check");
  const fields = html("div", { class: "lab-fields" }, ...questions.map(field), submit);
  const form = html("form", { class: "lab-quiz" }, title, fields);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    memory[key] = [...new FormData(form).values()];
    submit.focus();
    redraw();
  });
  canvas.append(form);
  return false;
}
