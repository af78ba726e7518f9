// Four ways to remove activations from one neuron. Sorted by size, the activations' area is their mass.

const { Panel, format, html, legend, random, svg } = Nablaframe.kit;

const SYNTHETIC_COUNT = 160;
/** @type {Series} */
const KEPT = { key: "kept", label: "Kept", color: "grey", shape: "square", dash: "solid" };
/** @type {Series} */
const ZEROED = {
  key: "zeroed",
  label: "Zeroed (also marked below)",
  color: "red",
  shape: "tick",
  dash: "solid",
};
/** @type {Series} */
const THRESHOLD = { key: "threshold", label: "Threshold", color: "ink", shape: "tick", dash: "dashed" };
const TITLES = {
  weak: "The weak ones",
  strongest: "The strongest, same mass",
  random_count: "At random, same count",
  random_mass: "At random, same mass on average",
};

/** A GELU of normal inputs: mostly near zero, now and then large. */
function syntheticNeuron() {
  const uniform = random(7);
  return Array.from({ length: SYNTHETIC_COUNT }, () => {
    const x = 1.1 * Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()) - 0.3;
    return 0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)));
  });
}

/** Interpolated, as NumPy's is. @param {number[]} ascending @param {number} percent */
function percentile(ascending, percent) {
  const place = ((ascending.length - 1) * percent) / 100;
  const [below, above] = [ascending[Math.floor(place)], ascending[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** @param {number[]} sizes @param {boolean[]} zeroed */
function massOf(sizes, zeroed) {
  return sizes.reduce((mass, size, i) => (zeroed[i] ? mass + size : mass), 0);
}

/**
 * Which activations each removal zeroes.
 * @param {number[]} sizes Ascending. @param {number} threshold @param {number} draw Seeds the random removals.
 * @returns {Record<string, boolean[]>}
 */
function removals(sizes, threshold, draw) {
  const weak = sizes.map((size) => size < threshold);
  const [count, mass] = [weak.filter(Boolean).length, massOf(sizes, weak)];
  const share = mass / sizes.reduce((total, size) => total + size);

  // The strongest go for as long as each one brings the mass removed nearer to the weak removal's.
  let [first, removed] = [sizes.length, 0];
  while (first > 0 && removed + sizes[first - 1] / 2 < mass) removed += sizes[--first];

  const uniform = random(draw);
  const lots = sizes.map(() => uniform());
  const firstSpared = [...lots].sort((a, b) => a - b)[count] ?? 1;
  return {
    weak,
    strongest: sizes.map((_, i) => i >= first),
    random_count: lots.map((lot) => lot < firstSpared),
    random_mass: lots.map((lot) => lot < share),
  };
}

/**
 * @param {InstanceType<typeof Panel>} panel
 * @param {{ size: number, ev: string | undefined }[]} activations @param {boolean[]} zeroed
 */
function drawActivations(panel, activations, zeroed) {
  const step = (panel.right - panel.left) / activations.length;
  const outlines = { kept: "", zeroed: "", ticks: "" };
  const targets = activations.map(({ size, ev }, i) => {
    const [left, top] = [panel.left + i * step, panel.y.at(size)];
    outlines[zeroed[i] ? "zeroed" : "kept"] += `M${left} ${panel.y.at(0)}V${top}h${step}V${panel.y.at(0)}Z`;
    if (zeroed[i]) outlines.ticks += `M${left} ${panel.bottom - 7}v7h${step}v-7Z`;
    const about = () => ({ title: zeroed[i] ? "Zeroed" : "Kept", lines: [["magnitude", format(size)]], ev });
    return { x: left + step / 2, y: (top + panel.bottom) / 2, width: step, height: panel.bottom - top, about };
  });
  const look = { fill: "currentColor" };
  panel.add("area", svg("path", { class: "nf-grey", "fill-opacity": 0.4, ...look, d: outlines.kept }), {
    series: KEPT,
  });
  panel.add("area", svg("path", { class: "nf-red", ...look, d: outlines.zeroed + outlines.ticks }), { series: ZEROED });
  panel.reachable.push(() => targets);
}

Nablaframe.figure(({ canvas, width, state, data, computed }) => {
  const real = data.neurons.find(({ fields }) => String(fields.neuron) === state.neuron);
  /** @type {number[]} */
  const values = real ? Array.from(real.value.data) : syntheticNeuron();
  const activations = values
    .map((value, i) => ({ size: Math.abs(value), ev: real && `${real.ref}/${i}` }))
    .sort((a, b) => a.size - b.size);
  const sizes = activations.map(({ size }) => size);
  const total = sizes.reduce((sum, size) => sum + size);
  const threshold = percentile(sizes, Number(state.percentile));

  const grid = html("div", { class: "nf-facets" });
  const key = legend([
    { series: { ...KEPT, hollow: true }, kinds: ["bar"] },
    { series: ZEROED, kinds: ["bar"] },
    { series: THRESHOLD, kinds: ["rule"], extra: computed("threshold", threshold) },
  ]);
  canvas.append(key, grid);

  for (const [name, zeroed] of Object.entries(removals(sizes, threshold, Number(state.draw)))) {
    const cell = grid.appendChild(html("div"));
    const panel = new Panel(cell, {
      key: name,
      title: TITLES[/** @type {keyof typeof TITLES} */ (name)],
      width: width < 520 ? width : Math.floor((width - 24) / 2),
      height: 104,
      x: { domain: [0, 1], format: ".0%", label: "Activations, from weakest to strongest" },
      y: { domain: [0, sizes[sizes.length - 1]], inset: [10, 0], label: "Magnitude" },
      bare: true,
    });
    drawActivations(panel, activations, zeroed);
    if (name === "weak") panel.rule("y", threshold, { series: THRESHOLD });
    const count = computed(`${name}.count`, zeroed.filter(Boolean).length / sizes.length);
    const mass = computed(`${name}.mass`, massOf(sizes, zeroed) / total);
    cell.append(html("p", { style: "margin:2px 0 0" }, "Zeroes ", count, " of them, and ", mass, " of the mass."));
    cell.style.width = `${panel.width}px`;
  }
});
