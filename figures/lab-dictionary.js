// Feature strengths written into a plane along a dictionary's arrows, and read back by dot products.

import {
  covered,
  dot,
  format,
  grid,
  halves,
  html,
  predicted,
  SUBSCRIPTS,
  tidy,
  transposed,
  written,
} from "./lab-quiz.js";

const { button, svg } = Nablaframe.kit;

/** @typedef {{ columns: number[][], cases: { a: number[] }[] }} Dictionary */
/** @typedef {ReturnType<typeof recoveryOf>} Recovery */

const COLORS = ["blue", "orange", "green"];

/** @param {number[][]} columns @param {number[]} a */
function recoveryOf(columns, a) {
  const r = transposed(columns).map((row) => dot(row, a));
  const readout = columns.map((column) => dot(column, r));
  const recovered = readout.map((value) => Math.max(0, value));
  const errors = recovered.map((value, i) => tidy(value - a[i]));
  return { a, r, readout, recovered, error: dot(errors, errors) };
}

/** @param {View} view @param {Dictionary} dictionary @param {number[]} current */
function presets(view, { cases }, current) {
  const buttons = cases.map(({ a }) => {
    const choose = () => view.set(Object.fromEntries(a.map((value, i) => [`a${i + 1}`, String(value)])));
    return button(written(a), choose, {
      "aria-pressed": String(written(a) === written(current)),
      "data-focus": written(a),
    });
  });
  return html("div", { class: "lab-presets", role: "group", "aria-label": "Strengths to try" }, "Try", ...buttons);
}

/** @param {number[]} from @param {number[]} to In pixels. */
function arrow([x0, y0], [x1, y1]) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (/** @type {number} */ turn) => `${x1 - 9 * Math.cos(angle + turn)} ${y1 - 9 * Math.sin(angle + turn)}`;
  return svg("path", { class: "nf-line", d: `M${x0} ${y0}L${x1} ${y1}M${barb(0.45)}L${x1} ${y1}L${barb(-0.45)}` });
}

/** Both axes have one scale, so that right angles look right. @param {number[][]} columns @param {Recovery} recovery @param {boolean} isShown @param {number} width */
function plane(columns, { a, r, readout }, isShown, width) {
  const reach = columns.length > 2 ? 2.5 : 3.2; // past the longest r that the sliders allow
  const size = Math.min(width, 310);
  const at = (/** @type {number[]} */ [x, y], length = 1) => [
    width / 2 + (length * x * size) / (2 * reach),
    size / 2 - (length * y * size) / (2 * reach),
  ];
  /** @param {string} look @param {number[]} from @param {number[]} to */
  const segment = (look, from, to) => svg("path", { class: look, d: `M${from}L${to}` });
  /** @param {string} look @param {number[]} place @param {string} text */
  const name = (look, [x, y], text) => svg("text", { class: `nf-value ${look}`, x, y, "text-anchor": "middle" }, text);
  const whole = [-3, -2, -1, 0, 1, 2, 3].filter((value) => Math.abs(value) < reach);
  const lines = whole.flatMap((value) => [
    segment(value ? "nf-grid" : "nf-baseline", at([value, -reach]), at([value, reach])),
    segment(value ? "nf-grid" : "nf-baseline", at([-reach, value]), at([reach, value])),
  ]);
  const axes = [name("nf-tick", at([reach - 0.15, -0.22]), "r₁"), name("nf-tick", at([0.22, reach - 0.15]), "r₂")];
  const features = columns.map((column, i) => {
    const [x, y] = at(column, readout[i]);
    const beside = at([column[0] + 0.36 * column[1], column[1] - 0.36 * column[0]]);
    const shadow = [
      segment("nf-line nf-thin lab-faint", at(column, -reach), at(column, reach)),
      segment("nf-line nf-thin nf-dashed", at(r), [x, y]),
      svg("circle", { class: "nf-symbol nf-hollow", cx: x, cy: y, r: 4 }),
    ];
    return svg(
      "g",
      { class: `nf-${COLORS[i]}` },
      segment("nf-line lab-strength", at([0, 0]), at(column, a[i])),
      arrow(at([0, 0]), at(column)),
      ...(isShown ? shadow : []),
      name("lab-name", beside, `d${SUBSCRIPTS[i]}`),
    );
  });
  const [x, y] = at(r);
  const sum = [svg("circle", { class: "nf-symbol", cx: x, cy: y, r: 5.5 }), name("lab-name", [x + 12, y - 12], "r")];
  const label = `The features' directions in the plane${isShown ? `, and their sum r at ${written(r)}` : ""}`;
  const frame = { class: "nf-panel", width, height: size, role: "img", "aria-label": label };
  return svg("svg", frame, ...lines, ...axes, ...features, ...(isShown ? sum : []));
}

/** @param {View} view @param {Recovery} recovery @param {boolean} isShown */
function readings({ computed }, { a, r, readout, recovered, error }, isShown) {
  /** @param {string} name @param {number} value */
  const answer = (name, value) => (isShown ? computed(name, value) : covered());
  const rows = a.map((strength, i) => ({
    name: `d${SUBSCRIPTS[i]}`,
    cells: [format(strength), answer(`readout ${i + 1}`, readout[i]), answer(`recovered ${i + 1}`, recovered[i])],
    look: `nf-${COLORS[i]}`,
  }));
  const verdict = isShown ? `, so the recovery is ${error ? "not " : ""}exact.` : ".";
  return [
    html("p", { class: "lab-reading" }, "The plane holds r = (", answer("r 1", r[0]), ", ", answer("r 2", r[1]), ")."),
    grid(["Feature", "Strength", "Readout", "After ReLU"], rows),
    html("p", { class: "lab-reading" }, "The squared error is ", answer("error", error), verdict),
  ];
}

Nablaframe.figure((view) => {
  /** @type {Dictionary} */
  const dictionary = view.data.dictionary[0].value;
  const { columns, cases } = dictionary;
  const a = columns.map((_, i) => Number(view.state[`a${i + 1}`]));
  const recovery = recoveryOf(columns, a);
  if (cases.length > 1) view.canvas.append(presets(view, dictionary, a));
  const isShown = predicted(view, written(a), `The strengths are a = ${written(a)}.`, [
    {
      label: "Coordinates of r that are not zero",
      options: ["0", "1", "2"],
      answer: String(recovery.r.filter(Boolean).length),
    },
    { label: "The recovery is", options: ["exact", "not exact"], answer: recovery.error ? "not exact" : "exact" },
  ]);
  const [left, right] = halves(view, 0.5);
  left.element.append(plane(columns, recovery, isShown, left.width));
  right.element.append(...readings(view, recovery, isShown));
});
