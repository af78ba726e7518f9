// A two-hop window, the chains in it, and the sites of the residual stream that each meter reads.

const { explorable, format, html, svg } = Nablaframe.kit;

const FACTS = [0, 4, 8, 12, 16, 20]; // each is `subject → object ;`
const [QUERY, ARROW, ANSWER] = [24, 25, 26];
const ENTITIES = [...FACTS.flatMap((fact) => [fact, fact + 2]), QUERY, ANSWER];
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
  shortcut: {
    reads: () => false,
    note: "A model that ignores the query can do no better than to pick the end of some two-step chain. Every such end is marked.",
  },
};

/** The positions that two hops from `start` pass through. @param {string[]} tokens @param {number} start */
function chainFrom(tokens, start) {
  const chain = [start];
  for (let hop = 0; hop < 2; hop++) {
    const last = chain[chain.length - 1];
    const fact = FACTS.find((position) => tokens[position] === tokens[last]);
    if (fact === undefined) break;
    chain.push(...(fact === last ? [] : [fact]), fact + 2);
  }
  return chain;
}

/** The entities of a chain, each once for each time that it is reached. @param {string[]} tokens @param {number[]} chain */
function entitiesOf(tokens, chain) {
  return chain.filter((position, i) => i === 0 || FACTS.includes(position - 2)).map((position) => tokens[position]);
}

/** @param {string[]} tokens @param {number} start */
function chainInWords(tokens, start) {
  const entities = entitiesOf(tokens, chainFrom(tokens, start));
  const [[first, middle, end], path] = [entities, entities.join(" → ")];
  if (!middle) return `No fact starts with ${first}.`;
  if (!end) return `${path}, and no fact starts with ${middle}: this chain stops after one hop.`;
  if (first !== tokens[QUERY]) return `${path} is a chain too, but the query does not ask for it.`;
  return `${path}: the query names only ${first}, so the model has to find ${middle} on its way to ${end}.`;
}

/** The centre and width of each token's column. Entities get more room than punctuation. @param {number} left @param {number} right */
function columnsOf(left, right) {
  const shares = [...FACTS.flatMap(() => [1.4, 0.9, 1.4, 0.5]), 1.6, 1.6, 1.6];
  const unit = (right - left) / shares.reduce((sum, share) => sum + share);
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

/**
 * The tokens, with arcs along each chain.
 * @param {ReturnType<typeof columnsOf>} columns @param {string[]} tokens @param {number[][]} chains
 * @param {number[]} ends The positions to mark as possible answers.
 */
function tokenRow(columns, tokens, chains, ends) {
  /** @param {number[]} chain */
  const colorOf = (chain) => (tokens[chain[0]] === tokens[QUERY] ? "nf-blue" : "nf-gold");
  const layer = svg("g", { "text-anchor": "middle", "font-size": Math.min(15, columns[0].width * 0.74) });
  columns.forEach(({ x, width }, position) => {
    const chain = chains.find((candidate) => candidate.includes(position));
    const isEnd = ends.includes(position);
    const box = { x: x - width / 2, y: TOKEN_Y - 11, width, height: 22, rx: 4, stroke: "currentColor" };
    const paint = { fill: "currentColor", "fill-opacity": isEnd ? 1 : 0.1 };
    const type = { "font-weight": chain ? 600 : null, style: isEnd ? "fill:var(--nf-bg)" : null };
    const token = svg("g", { class: chain ? colorOf(chain) : ENTITIES.includes(position) ? null : "nf-note" });
    token.append(
      chain ? svg("rect", { ...box, ...paint }) : "",
      svg("text", { x, y: TOKEN_Y, ...type }, tokens[position]),
    );
    layer.append(token);
  });
  const under = TOKEN_Y + 13;
  for (const chain of chains) {
    const arcs = chain.slice(1).map((position, i) => {
      const [from, to] = [columns[chain[i]].x + 2.5, columns[position].x - 2.5];
      const depth = under + Math.min(60, 16 + Math.abs(to - from) * 0.11);
      return arrow(`M${from} ${under}C${from} ${depth} ${to} ${depth} ${to} ${under}`, to, under);
    });
    const dash = colorOf(chain) === "nf-blue" ? null : "4 2";
    layer.append(svg("g", { class: colorOf(chain), "stroke-dasharray": dash }, ...arcs));
  }
  return layer;
}

/** What the token row shows, with no entity picked or with one. @param {string[]} tokens @param {string[] | null} answers For the shortcut. @param {number | undefined} start */
function story(tokens, answers, start) {
  if (answers && start === undefined) {
    const chains = FACTS.map((fact) => chainFrom(tokens, fact)).filter((chain) => {
      const entities = entitiesOf(tokens, chain);
      return new Set(entities).size === 3 && answers.includes(entities[2]);
    });
    chains.sort((a, b) => Number(tokens[b[0]] === tokens[QUERY]) - Number(tokens[a[0]] === tokens[QUERY]));
    const words =
      answers.length > 1
        ? `These facts allow ${format(answers)}. Only the query tells which is right.`
        : `These facts allow only ${answers[0]}, so the query is not needed.`;
    return { chains, ends: chains.map((chain) => chain[chain.length - 1]), words };
  }
  const chain = chainFrom(tokens, start ?? QUERY);
  const isQuery = chain[0] === QUERY;
  return {
    chains: [isQuery ? [...chain, ANSWER] : chain],
    ends: isQuery ? [ANSWER] : [],
    words: chainInWords(tokens, chain[0]),
  };
}

Nablaframe.figure(({ canvas, width, state, data }) => {
  const [{ value: stored, ref }] = data.windows;
  const sample = stored.windows[state.window];
  /** @type {string[]} */
  const tokens = sample.tokens.map((/** @type {number} */ token) => stored.token_names[token] ?? `${token}`);
  const isNarrow = width < 560;
  const columns = columnsOf(isNarrow ? 8 : 84, width - 1);
  const height = TOKEN_Y + (isNarrow ? 52 : 64);
  const root = svg("svg", { class: "nf-panel", width, height, viewBox: `0 0 ${width} ${height}` });
  const note = { class: "nf-note", y: 7, "text-anchor": "middle", "font-size": 11 };
  const numbered = [...FACTS.slice(isNarrow ? 2 : 0), QUERY, ARROW];
  root.append(...numbered.map((position) => svg("text", { x: columns[position].x, ...note }, `${position}`)));
  if (!isNarrow) root.append(svg("text", { ...note, x: 1, "text-anchor": "start" }, "position"));
  const row = svg("g");
  root.append(sites(columns, state.overlay, isNarrow), row);
  const sentence = html("p", { style: `margin:0;font-weight:600;min-height:${isNarrow ? 2.9 : 0}em` });

  /** @param {number} index Among the entities; -1 for none. */
  function follow(index) {
    const answers = state.overlay === "shortcut" ? sample.answers.map(String) : null;
    const { chains, ends, words } = story(tokens, answers, ENTITIES[index]);
    row.replaceChildren(tokenRow(columns, tokens, chains, ends));
    sentence.textContent = words;
  }
  const roles = { [sample.a]: "a, the query", [sample.b]: "b, the middle entity", [sample.c]: "c, the answer" };
  const targets = ENTITIES.map((position) => {
    const role = roles[sample.tokens[position]];
    const lines = [["position", `${position}`], ...(role ? [["role", role]] : [])];
    const about = () => ({
      title: `Entity ${tokens[position]}`,
      lines,
      ev: `${ref}/windows/${state.window}/tokens/${position}`,
    });
    return { x: columns[position].x, y: TOKEN_Y, width: columns[position].width, height: 22, about };
  });
  explorable(root, "A two-hop window", () => targets, follow);
  follow(-1);
  canvas.append(root, sentence, html("p", { class: "nf-note" }, OVERLAYS[state.overlay].note));
});
