// A null varies the set and keeps the model. A twin varies the model and keeps the procedure. All data is made up.

const { Panel, format, html, random, svg, textLines, wrap } = Nablaframe.kit;

const FOUND = 0.88;
const [COLUMNS, ROWS, SET_SIZE] = [6, 4, 4];

/** The mean score of random sets and of twins, and what the two together allow one to say. */
const SCENARIOS = {
  "built-in": {
    null: 0.06,
    twin: 0.83,
    reading:
      "The null alone would pass this set. The twin shows that it needed no training: the input or the architecture supplies it.",
  },
  learned: {
    null: 0.06,
    twin: 0.08,
    reading:
      "Both controls are beaten. Only now does the score say something about these units and about what training did.",
  },
  "any-set": {
    null: 0.83,
    twin: 0.08,
    reading:
      "The twin alone would pass this set. The null shows that other units do as well, so the choice of set explains nothing.",
  },
};

const CONTROLS = {
  null: {
    question: "Null: is this set special among sets?",
    others: "Same model, random sets",
    row: "Random sets",
    draws: 16,
    answers: ["No: random sets score as high.", "Yes: random sets score far lower."],
  },
  twin: {
    question: "Twin: is this model special among models?",
    others: "Untrained models, same search",
    row: "Twins",
    draws: 6,
    answers: ["No: untrained models score as high.", "Yes: untrained models score far lower."],
  },
};

/**
 * A model as a grid of units. Their shades stand for its weights, and the ringed ones are the set.
 * @param {number} x @param {number} pitch @param {Series} owner
 * @param {number} weights Seeds the shades. @param {number} choice Seeds the set.
 */
function model(x, pitch, owner, weights, choice) {
  const [shade, lot] = [random(weights), random(choice)];
  const lots = Array.from({ length: COLUMNS * ROWS }, lot);
  const cut = [...lots].sort((a, b) => a - b)[SET_SIZE];
  const frame = { x, y: 1, width: pitch * (COLUMNS + 0.6), height: pitch * (ROWS + 0.6), rx: 5 };
  const outline = { fill: "none", stroke: "currentColor", "stroke-dasharray": owner.dash === "solid" ? null : "4 3" };
  const units = lots.map((value, i) => {
    const place = { cx: x + pitch * ((i % COLUMNS) + 0.8), cy: 1 + pitch * (Math.floor(i / COLUMNS) + 0.8) };
    const ring = value < cut ? { stroke: "var(--nf-text)", "stroke-width": 1.75 } : {};
    return svg("circle", {
      ...place,
      r: pitch * 0.33,
      fill: "currentColor",
      "fill-opacity": 0.12 + 0.55 * shade(),
      ...ring,
    });
  });
  return svg("g", { class: `nf-${owner.color}` }, svg("rect", { ...frame, ...outline }), ...units);
}

/** @param {View} view @param {keyof typeof CONTROLS} control @param {number} width */
function schematic({ series }, control, width) {
  const [gap, divide] = [6, 22];
  const box = (width - 2 - 2 * gap - divide) / 4;
  const pitch = box / (COLUMNS + 0.6);
  const [start, foot] = [1 + box + divide, pitch * (ROWS + 0.6) + 14];
  const others = [0, 1, 2].map((i) => {
    const [owner, weights] = control === "null" ? ["trained", 1] : ["twin", 2 + i];
    return model(start + i * (box + gap), pitch, series(owner), weights, 20 + 10 * weights + i);
  });
  const note = { class: "nf-note", "text-anchor": "middle" };
  const lines = wrap(CONTROLS[control].others, width - start);
  const name = `The trained model with its set, beside: ${CONTROLS[control].others}`;
  return svg(
    "svg",
    { width, height: foot + 14 * lines.length, role: "img", "aria-label": name, style: "display:block;font-size:12px" },
    model(1, pitch, series("trained"), 1, 11),
    ...others,
    svg("text", { x: start - divide / 2, y: foot / 2 - 6, ...note }, "vs"),
    svg("text", { x: 1 + box / 2, y: foot, ...note }, "Our set"),
    textLines(lines, (start + width) / 2, foot, width - start, note),
  );
}

/** @param {View} view @param {HTMLElement} parent @param {keyof typeof CONTROLS} control @param {number} level @param {number} width */
function scores({ series }, parent, control, level, width) {
  const { row, draws } = CONTROLS[control];
  const panel = new Panel(parent, {
    key: control,
    width,
    height: 68,
    x: { domain: [0, 1], format: ".0%", label: "Predictions that follow an edit of the set" },
    y: { scale: "category", categories: ["Our set", row] },
  });
  /** @param {number} score @param {string} category @param {Series} look @param {number} dy */
  const dot = (score, category, look, dy) => {
    const about = () => ({ title: category, series: look, lines: [["made-up score", format(score, ".0%")]] });
    panel.dot(score, category, { series: look, dy, about });
  };
  dot(FOUND, "Our set", { ...series("trained"), size: "large" }, 0);
  const noise = random(draws);
  for (let i = 0; i < draws; i++)
    dot(level + 0.12 * (noise() - 0.45), row, series(control), ((i * 0.618) % 1) * 20 - 10);
}

Nablaframe.figure((view) => {
  const scenario = SCENARIOS[/** @type {keyof typeof SCENARIOS} */ (view.state.scenario)];
  const width = view.width < 600 ? view.width : Math.floor((view.width - 24) / 2);
  const halves = /** @type {const} */ (["null", "twin"]).map((control) => {
    const { question, answers } = CONTROLS[control];
    const isBeaten = FOUND - scenario[control] > 0.2;
    const half = html("div", { style: `width:${width}px` });
    half.append(html("p", { style: "margin:0 0 8px;font-weight:600" }, question), schematic(view, control, width));
    scores(view, half, control, scenario[control], width);
    const verdict = { class: isBeaten ? "nf-green" : "nf-red", style: "margin:4px 0 0;font-weight:600" };
    half.append(html("p", verdict, `${isBeaten ? "✓" : "✗"} ${answers[Number(isBeaten)]}`));
    return half;
  });
  view.canvas.append(
    html("div", { class: "nf-facets" }, ...halves),
    html("p", { style: "margin:14px 0 0" }, scenario.reading),
  );
});
