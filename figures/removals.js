// Four ways to remove activations from one neuron. Sorted by size, the activations' area is their mass.

const { Panel, format, html, legend, random, svg } = Nablaframe.kit;

/** @typedef {{ size: number, lot: number, ev: string | undefined }} Activation `lot` is its uniform draw. */

/** @type {Series} */
const KEPT = { key: "kept", label: "Kept", color: "grey", shape: "square", dash: "solid", hollow: true };
/** @type {Series} */
const ZEROED = { key: "zeroed", label: "Zeroed (also marked below)", color: "red", shape: "square", dash: "solid" };
/** @type {Series} */
const THRESHOLD = { key: "threshold", label: "Threshold", color: "ink", shape: "tick", dash: "dashed" };
/** @type {Series} */
const MASS = { ...ZEROED, key: "mass", label: "Of the mass" };
/** @type {Series} */
const COUNT = { ...ZEROED, key: "count", label: "Of the count", hollow: true };

/** A GELU of normal inputs: mostly near zero, now and then large. @param {number} length */
function syntheticNeuron(length) {
  const uniform = random(7);
  return Array.from({ length }, () => {
    const x = 1.1 * Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()) - 0.3;
    return 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));
  });
}

/** @param {Activation[]} activations @param {boolean[]} zeroed */
function sharesOf(activations, zeroed) {
  const removed = activations.filter((_, i) => zeroed[i]);
  const mass = (/** @type {Activation[]} */ some) => some.reduce((sum, { size }) => sum + size, 0);
  return { count: removed.length / activations.length, mass: mass(removed) / mass(activations) };
}

/**
 * Which activations each removal zeroes.
 * @param {Activation[]} activations Ascending. @param {number} threshold @param {number} percentile
 * @returns {Record<string, boolean[]>}
 */
function removals(activations, threshold, percentile) {
  const weak = activations.map(({ size }) => size < threshold);
  const { mass } = sharesOf(activations, weak);
  // The strongest go for as long as each one brings the mass removed nearer to the weak removal's.
  let left = mass * activations.reduce((sum, { size }) => sum + size, 0);
  let first = activations.length;
  while (first > 1 && activations[first - 1].size / 2 < left) left -= activations[--first].size;
  return {
    weak,
    strongest: activations.map((_, i) => i >= first),
    count: activations.map(({ lot }) => lot < percentile / 100),
    mass: activations.map(({ lot }) => lot < mass),
  };
}

/** @param {HTMLElement} parent @param {number} width @param {Activation[]} activations @param {boolean[]} zeroed */
function drawActivations(parent, width, activations, zeroed) {
  const panel = new Panel(parent, {
    key: "activations",
    width,
    height: 170,
    x: { domain: [0, 1], format: ".0%", label: "Activations, from weakest to strongest" },
    y: { domain: [0, activations[activations.length - 1].size], inset: [11, 0], label: "Magnitude" },
    bare: true,
  });
  const [step, zero] = [(panel.right - panel.left) / activations.length, panel.y.at(0)];
  const outlines = { kept: "", zeroed: "" };
  const targets = activations.map(({ size, ev }, i) => {
    const [left, top] = [panel.left + i * step, panel.y.at(size)];
    outlines[zeroed[i] ? "zeroed" : "kept"] += `M${left} ${zero}V${top}h${step}V${zero}Z`;
    if (zeroed[i]) outlines.zeroed += `M${left} ${panel.bottom - 8}v8h${step}v-8Z`;
    const about = () => ({ title: zeroed[i] ? "Zeroed" : "Kept", lines: [["magnitude", format(size)]], ev });
    return { x: left + step / 2, y: (top + panel.bottom) / 2, width: step, height: panel.bottom - top, about };
  });
  const faint = { class: "nf-grey", fill: "currentColor", "fill-opacity": 0.35 };
  panel.add("area", svg("path", { ...faint, d: outlines.kept }), { series: KEPT });
  panel.add("area", svg("path", { class: "nf-red", fill: "currentColor", d: outlines.zeroed }), { series: ZEROED });
  panel.reachable.push(() => targets);
  return panel;
}

/** All four side by side. @param {View} view @param {HTMLElement} parent @param {number} width @param {Record<string, ReturnType<typeof sharesOf>>} shares */
function drawComparison({ state, label }, parent, width, shares) {
  const categories = Object.keys(shares);
  const panel = new Panel(parent, {
    key: "shares",
    width,
    height: 194,
    x: { domain: [0, 1], format: ".0%", label: "Share zeroed" },
    y: { scale: "category", categories, labels: categories.map(label) },
    bare: true,
  });
  const row = { y: panel.y.at(state.removal) - panel.y.band / 2, width, height: panel.y.band, rx: 5 };
  panel.svg.prepend(svg("rect", { ...row, fill: "var(--nf-surface)", stroke: "var(--nf-rule)" }));
  for (const [name, { count, mass }] of Object.entries(shares)) {
    const lines = [
      ["of the count", format(count, ".0%")],
      ["of the mass", format(mass, ".0%")],
    ];
    const options = { thickness: 12, about: () => ({ title: label(name), lines }) };
    panel.bar(count, name, { ...options, series: COUNT, dy: -7.5 });
    panel.bar(mass, name, { ...options, series: MASS, dy: 7.5 });
  }
}

Nablaframe.figure((view) => {
  const { canvas, width, state, data, computed } = view;
  const real = data.neurons.find(({ fields }) => fields.name === state.neuron);
  /** @type {Tensor} */
  const draws = data.draws[0].value;
  const length = draws.shape[1];
  /** @type {number[]} */
  const values = state.neuron === "synthetic" ? syntheticNeuron(length) : Array.from(real?.value.data);
  const activations = values
    .map((value, i) => ({
      size: Math.abs(value),
      lot: draws.data[(Number(state.draw) - 1) * length + i],
      ev: real && `${real.ref}/${i}`,
    }))
    .sort((a, b) => a.size - b.size);
  const percentile = Number(state.percentile);
  const threshold = activations[Math.floor((length * percentile) / 100)].size;
  const zeroed = removals(activations, threshold, percentile);
  const shares = Object.fromEntries(Object.keys(zeroed).map((name) => [name, sharesOf(activations, zeroed[name])]));

  const widths = width < 560 ? [width, width] : [0.55, 0.45].map((part) => Math.floor(part * (width - 24)));
  const [left, right] = widths.map((pixels) => html("div", { style: `width:${pixels}px` }));
  left.append(
    legend([
      { series: KEPT, kinds: ["bar"] },
      { series: ZEROED, kinds: ["bar"] },
      { series: THRESHOLD, kinds: ["rule"] },
    ]),
  );
  drawActivations(left, widths[0], activations, zeroed[state.removal]).rule("y", threshold, { series: THRESHOLD });
  right.append(legend([COUNT, MASS].map((series) => ({ series, kinds: ["bar"] }))));
  drawComparison(view, right, widths[1], shares);

  const { count, mass } = shares[state.removal];
  const words = [
    "This removal zeroes ",
    computed("count", count),
    " of the activations and ",
    computed("mass", mass),
    " of their mass.",
  ];
  canvas.append(html("p", { style: "margin:0 0 10px" }, ...words), html("div", { class: "nf-facets" }, left, right));
});
