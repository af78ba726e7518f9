// One pass through the lab's small MLP, with any one hidden unit set to zero.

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

const { legend, svg } = Nablaframe.kit;

/** @typedef {{ w_in: number[][], b_in: number[], w_out: number[][], b_out: number[], x: number[], score: number[] }} Mlp */
/** @typedef {ReturnType<typeof traceOf>} MlpTrace */

/** @type {Series} */
const POSITIVE = { key: "positive", label: "Positive weight", color: "blue", shape: "circle", dash: "solid" };
/** @type {Series} */
const NEGATIVE = { key: "negative", label: "Negative weight", color: "orange", shape: "circle", dash: "dashed" };

/** @param {Mlp} mlp @param {number} zeroed The unit's index, or NaN for none. */
function traceOf(mlp, zeroed) {
  const z = mlp.w_in.map((row, j) => dot(row, mlp.x) + mlp.b_in[j]);
  const h = z.map((value, j) => (j === zeroed ? 0 : Math.max(0, value)));
  const contributions = transposed(mlp.w_out).map((column, j) => column.map((weight) => tidy(h[j] * weight)));
  const delta = mlp.w_out.map((row, i) => dot(row, h) + mlp.b_out[i]);
  const y = mlp.x.map((value, i) => value + delta[i]);
  return { zeroed, z, h, contributions, delta, y, s: dot(mlp.score, y) };
}

/** @param {View} view @param {MlpTrace} trace */
function ask(view, { zeroed, h, delta, y, s }) {
  if (Number.isNaN(zeroed)) {
    return predicted(view, "baseline", "Which units come out above zero, and what happens to the first coordinate?", [
      ...h.map((value, j) => ({ label: `Unit ${j + 1}`, options: ["on", "off"], answer: value > 0 ? "on" : "off" })),
      {
        label: "From x₁ to y₁, it",
        options: ["falls", "stays", "rises"],
        answer: ["falls", "stays", "rises"][Math.sign(delta[0]) + 1],
      },
    ]);
  }
  return predicted(view, `unit ${zeroed}`, `With h${SUBSCRIPTS[zeroed]} set to zero, what are y and the score?`, [
    ...y.map((answer, i) => ({ label: `y${SUBSCRIPTS[i]}`, answer })),
    { label: "Score", answer: s },
  ]);
}

/** @param {Mlp} mlp @param {MlpTrace} trace @param {boolean} isShown @param {number} width */
function wiring(mlp, { h, zeroed }, isShown, width) {
  const [height, radius] = [250, 17];
  /** @param {number} layer @param {number} i */
  const place = (layer, i) => ({
    x: radius + 2 + (layer * (width - 2 * radius - 4)) / 2,
    y: height / 2 + (i - (layer === 1 ? 1.5 : 1)) * 66,
  });
  const isSilent = (/** @type {number} */ unit) => unit === zeroed || (isShown && h[unit] === 0);
  const edges = [mlp.w_in, mlp.w_out].flatMap((weights, layer) =>
    weights.flatMap((row, to) =>
      row.flatMap((weight, from) => {
        if (!weight) return [];
        const [a, b] = [place(layer, from), place(layer + 1, to)];
        const { color, dash } = weight > 0 ? POSITIVE : NEGATIVE;
        const opacity = layer === 1 && isSilent(from) ? 0.18 : 0.9;
        const style = `stroke-width:${1.6 * Math.abs(weight)}px`;
        return svg("path", {
          class: `nf-line nf-${color} nf-${dash}`,
          d: `M${a.x} ${a.y}L${b.x} ${b.y}`,
          opacity,
          style,
        });
      }),
    ),
  );
  const nodes = [mlp.x, h, mlp.b_out].flatMap((values, layer) =>
    values.map((_, i) => {
      const { x, y } = place(layer, i);
      const isCut = layer === 1 && i === zeroed;
      const look = isCut ? "lab-cut" : layer === 1 && isShown && !isSilent(i) ? "lab-on" : "";
      const name = svg("text", { x, y, "text-anchor": "middle" }, `${"xhΔ"[layer]}${SUBSCRIPTS[i]}`);
      const cut = isCut ? svg("path", { d: `M${x + radius + 4} ${y - 14}v28` }) : "";
      return svg("g", { class: `lab-node ${look}` }, svg("circle", { cx: x, cy: y, r: radius }), name, cut);
    }),
  );
  const label = "The MLP's wiring: three inputs, four hidden units and three outputs";
  return svg("svg", { class: "nf-panel", width, height, role: "img", "aria-label": label }, ...edges, ...nodes);
}

/** The sum that makes y, one term to a row. @param {View} view @param {Mlp} mlp @param {MlpTrace} trace @param {boolean} isShown */
function ledger({ computed }, mlp, trace, isShown) {
  /** @param {string} name @param {number} value */
  const answer = (name, value) => (isShown ? computed(name, value) : covered());
  /** @param {string} name @param {number[]} vector */
  const answers = (name, vector) => [
    ...vector.map((value, i) => answer(`${name} ${i + 1}`, value)),
    answer(`${name} score`, dot(mlp.score, vector)),
  ];
  const given = (/** @type {number[]} */ vector) => [...vector, dot(mlp.score, vector)].map((value) => format(value));
  const units = trace.contributions.map((vector, j) => ({
    name: `Unit ${j + 1}`,
    cells: [
      answer(`z ${j + 1}`, trace.z[j]),
      answer(`h ${j + 1}`, trace.h[j]),
      ...answers(`unit ${j + 1} to y`, vector),
    ],
    look: j === trace.zeroed ? "lab-cut" : undefined,
  }));
  return grid(
    ["Term", "z", "h", "to y₁", "to y₂", "to y₃", "Score"],
    [
      ...units,
      { name: "Bias", cells: ["", "", ...given(mlp.b_out)] },
      { name: "Sum, Δ", cells: ["", "", ...answers("delta", trace.delta)], look: "lab-sum" },
      { name: "Input, x", cells: ["", "", ...given(mlp.x)] },
      { name: "Output, y", cells: ["", "", ...answers("y", trace.y)], look: "lab-sum" },
    ],
  );
}

Nablaframe.figure((view) => {
  /** @type {Mlp} */
  const mlp = view.data.mlp[0].value;
  const trace = traceOf(mlp, Number(view.state.zero) - 1);
  const isShown = ask(view, trace);
  const [left, right] = halves(view, 0.42);
  left.element.append(
    legend([POSITIVE, NEGATIVE].map((series) => ({ series, kinds: ["line"] }))),
    wiring(mlp, trace, isShown, left.width),
  );
  right.element.append(ledger(view, mlp, trace, isShown));
  if (!isShown || Number.isNaN(trace.zeroed)) return;
  const column = written(transposed(mlp.w_out)[trace.zeroed]);
  const before = view.computed("untouched", traceOf(mlp, Number.NaN).s);
  view.canvas.append(
    html("p", { class: "lab-reading" }, `This unit's column is ${column}. Untouched, the score is `, before, "."),
  );
});
