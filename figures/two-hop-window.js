// One made-up two-hop window, the chains in it, and the sites of the residual stream that each meter reads.

const { explorable, html, svg } = Nablaframe.kit;

// Letters stand for entities. K → M → Q is the query's chain; R → T → F is one that only happens to be there.
const TOKENS = [..."R→T;K→M;D→W;T→F;M→Q;S→H;K⇒Q"];
const [QUERY, ARROW, ANSWER] = [24, 25, 26];
const BLOCKS = 4;
const [ROW, TOP] = [26, 14];
const TOKEN_Y = TOP + BLOCKS * ROW + 14;

/** @typedef {{ reads(position: number, block: number): boolean, edge?: number, note: string }} Overlay `edge` is the block that an arrow leaves. */
/** @type {Record<string, Overlay>} */
const OVERLAYS = {
  patch: {
    reads: (position) => position >= QUERY,
    note: "The query patch copies these two positions, after one block at a time, from a window in which the query leads elsewhere. The answer then shows whether they held the middle entity or the final one.",
  },
  probes: {
    reads: (position) => position >= QUERY,
    note: "Linear probes look for the middle entity, b, and the answer, c, at these two positions after every block, all through training. On the final model they also read every other position (rings).",
  },
  carry: {
    reads: (position, block) => position === ARROW && (block === 1 || block === 2),
    edge: 1,
    note: "Carry: swap the latents for the middle entity, b, at ⇒ after block 1, and see whether the latents for b after block 2 follow.",
  },
  hop: {
    reads: (position, block) => position === ARROW && block >= 2,
    edge: 2,
    note: "Hop: swap the latents for the middle entity, b, at ⇒ after block 2, and see whether the latents for the next token after block 3 follow.",
  },
};

/** The position of the fact about an entity, if the window has one. @param {string} entity */
function factAbout(entity) {
  return [0, 4, 8, 12, 16, 20].find((position) => TOKENS[position] === entity);
}

/** The positions that two hops from `start` pass through. @param {number} start */
function chainFrom(start) {
  const chain = [start];
  for (let hop = 0; hop < 2; hop++) {
    const last = chain[chain.length - 1];
    const fact = factAbout(TOKENS[last]);
    if (fact === undefined) break;
    chain.push(...(fact === last ? [] : [fact]), fact + 2);
  }
  return start === QUERY ? [...chain, ANSWER] : chain;
}

/** @param {number} start */
function chainInWords(start) {
  const entities = [...new Set(chainFrom(start).map((position) => TOKENS[position]))];
  const [first, middle, end] = entities;
  if (!middle) return `No fact starts with ${first}.`;
  if (!end) return `${first} → ${middle}, and no fact starts with ${middle}: this chain stops after one hop.`;
  if (first !== TOKENS[QUERY])
    return `${entities.join(" → ")} is a whole chain too, but the query does not ask for it.`;
  return `${entities.join(" → ")}: the query names only ${first}, so the model has to find ${middle} on its way to ${end}.`;
}

/** The centre and width of each token's column. Entities get more room than punctuation. @param {number} left @param {number} right */
function columnsOf(left, right) {
  const shares = TOKENS.map((token, position) => (position >= QUERY ? 1.7 : token === ";" ? 0.6 : 1.1));
  const unit = (right - left) / shares.reduce((sum, share) => sum + share, 0);
  let edge = left;
  return shares.map((share) => {
    edge += share * unit;
    return { x: edge - (share * unit) / 2, width: share * unit };
  });
}

/** @param {number} block */
function rowY(block) {
  return TOP + (BLOCKS - 0.5 - block) * ROW;
}

/** A line that ends in an arrowhead, pointing up at (x, y). @param {string} path @param {number} x @param {number} y */
function arrow(path, x, y) {
  const look = { fill: "none", stroke: "currentColor", "stroke-width": 1.5, "stroke-linejoin": "round" };
  return svg("path", { d: `${path}M${x - 3} ${y + 5}L${x} ${y}l3 5`, ...look });
}

/** @param {ReturnType<typeof columnsOf>} columns @param {string} name @param {boolean} isNarrow */
function sites(columns, name, isNarrow) {
  const { reads, edge } = OVERLAYS[name];
  const layer = svg("g");
  for (const { x } of columns.slice(0, ANSWER)) {
    layer.append(svg("path", { class: "nf-grid", d: `M${x} ${TOKEN_Y - 12}V${rowY(BLOCKS - 1)}` }));
  }
  for (let block = 0; block < BLOCKS; block++) {
    layer.append(
      svg("text", { class: "nf-note", x: 1, y: rowY(block) }, isNarrow ? `${block}` : `after block ${block}`),
    );
    columns.slice(0, ANSWER).forEach(({ x }, position) => {
      const ring = { class: "nf-purple", r: isNarrow ? 2.5 : 3.5, fill: "var(--nf-bg)", stroke: "currentColor" };
      const unread = name === "probes" ? ring : { r: 2, fill: "var(--nf-rule)" };
      const look = reads(position, block)
        ? { class: "nf-purple", r: 6, fill: "currentColor", "data-mark": "site" }
        : unread;
      layer.append(svg("circle", { cx: x, cy: rowY(block), ...look }));
    });
  }
  if (isNarrow) layer.append(svg("text", { class: "nf-note", x: 1, y: 7 }, "after block"));
  if (edge !== undefined) {
    const [{ x }, tip] = [columns[ARROW], rowY(edge + 1) + 8];
    layer.append(svg("g", { class: "nf-purple" }, arrow(`M${x} ${rowY(edge)}V${tip}`, x, tip)));
  }
  return layer;
}

/** The tokens, with arcs along the chain from `start`. @param {ReturnType<typeof columnsOf>} columns @param {number} start */
function tokens(columns, start) {
  const chain = chainFrom(start);
  const color = TOKENS[start] === TOKENS[QUERY] ? "nf-blue" : "nf-gold";
  const layer = svg("g", { "text-anchor": "middle", "font-size": Math.min(15, columns[0].width + 0.5) });
  columns.forEach(({ x, width }, position) => {
    const isOn = chain.includes(position);
    const box = { x: x - width / 2, y: TOKEN_Y - 11, width, height: 22, rx: 4, stroke: "currentColor" };
    const paint = {
      fill: "currentColor",
      "fill-opacity": 0.14,
      "stroke-dasharray": position === ANSWER ? "3 2" : null,
    };
    const token = svg("g", { class: isOn ? color : /\w/.test(TOKENS[position]) ? null : "nf-note" });
    token.append(isOn ? svg("rect", { ...box, ...paint }) : "");
    token.append(svg("text", { x, y: TOKEN_Y, "font-weight": isOn ? 600 : null }, TOKENS[position]));
    layer.append(token);
  });
  const under = TOKEN_Y + 13;
  const arcs = chain.slice(1).map((position, i) => {
    const [from, to] = [columns[chain[i]].x + 2.5, columns[position].x - 2.5];
    const depth = under + Math.min(60, 16 + Math.abs(to - from) * 0.11);
    return arrow(`M${from} ${under}C${from} ${depth} ${to} ${depth} ${to} ${under}`, to, under);
  });
  layer.append(svg("g", { class: color }, ...arcs));
  return layer;
}

Nablaframe.figure(({ canvas, width, state }) => {
  const isNarrow = width < 560;
  const columns = columnsOf(isNarrow ? 12 : 84, width - 1);
  const height = TOKEN_Y + (isNarrow ? 52 : 64);
  let row = tokens(columns, QUERY);
  const root = svg("svg", { class: "nf-panel", width, height, viewBox: `0 0 ${width} ${height}` });
  const note = { class: "nf-note", y: 7, "text-anchor": "middle", "font-size": 11 };
  const numbered = isNarrow ? [8, 12, 16, 20, QUERY, ARROW] : [0, 4, 8, 12, 16, 20, QUERY, ARROW];
  root.append(...numbered.map((position) => svg("text", { x: columns[position].x, ...note }, `${position}`)));
  if (!isNarrow) root.append(svg("text", { ...note, x: 1, "text-anchor": "start" }, "position"));
  root.append(sites(columns, state.overlay, isNarrow), row);

  const sentence = html(
    "p",
    { style: `margin:0;font-weight:600;min-height:${isNarrow ? 2.9 : 0}em` },
    chainInWords(QUERY),
  );
  const entities = [...TOKENS.keys()].filter((position) => /\w/.test(TOKENS[position]));
  const roles = { K: "a, the query", M: "b, the middle entity", Q: "c, the answer" };
  const targets = entities.map((position) => {
    const role = roles[/** @type {keyof typeof roles} */ (TOKENS[position])];
    const about = () => ({
      title: TOKENS[position],
      lines: [["position", `${position}`], ...(role ? [["role", role]] : [])],
    });
    return { x: columns[position].x, y: TOKEN_Y, width: columns[position].width, height: 22, about };
  });
  /** @param {number} index */
  function follow(index) {
    const start = entities[index] ?? QUERY;
    const next = tokens(columns, start);
    row.replaceWith(next);
    row = next;
    sentence.textContent = chainInWords(start);
  }
  explorable(root, "A two-hop window", () => targets, follow);
  canvas.append(root, sentence, html("p", { class: "nf-note" }, OVERLAYS[state.overlay].note));
});
