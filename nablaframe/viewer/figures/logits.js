/** The views that read logits: the prediction, the two lenses, and direct attribution. */

import { ranked } from "./algebra.js";
import { format, html, Panel } from "./kit.js";
import { likeliest, note, refAt, tableOf, unlessLive } from "./parts.js";
import { upTo } from "./settings.js";

/** @param {string} label @param {Node[]} guesses */
export function guessLine(label, guesses) {
  return html("p", { class: "nv-guesses" }, html("span", {}, label), html("span", {}, ...guesses));
}

/** @param {Side} side */
export async function predictionView({ about, role, read, unedited }) {
  const now = likeliest(about, await read("probabilities"), 0, role);
  if (!unedited) return [guessLine("Predicts", now)];
  const before = likeliest(about, await unedited("probabilities"), 0, `${role}.unedited`);
  return [guessLine("Without the edit", before), guessLine("With the edit", now)];
}

/** @param {Side} side */
export async function lensesView({ about, role, read }) {
  const lenses = await Promise.all(["logit_lens", "j_lens"].map(read));
  const rows = upTo(about.config.layers).map((block) => [
    String(block),
    ...lenses.map((lens, i) => likeliest(about, lens, block, `${role}.lens.${i}.${block}`, 2)),
  ]);
  return [tableOf(`The lenses of the ${role} model`, ["After block", "Logit lens", "J-lens"], rows)];
}

/** @param {Side} side */
export async function attributionView({ about, role, settings, view, width, read, unedited }) {
  const [parts, { data: probabilities }] = await Promise.all(["attribution", "probabilities"].map(read));
  const { layers, heads } = about.config;
  const blocks = upTo(layers).flatMap((block) => [
    ...upTo(heads).map((head) => `head ${block}.${head}`),
    `MLP ${block}`,
  ]);
  const names = ["embedding", ...blocks, unedited ? "biases and edits" : "biases"];
  const [box, values] = [html("div"), Array.from(parts.data)];
  if (!values.every(Number.isFinite)) return [note("The model's logits are not finite.")];
  const token = about.tokens[settings.target ?? ranked(probabilities)[0]];
  const domain = [Math.min(0, ...values), Math.max(1e-6, ...values)];
  const panel = new Panel(box, {
    ...{ width, height: 0, key: `attribution of ${role}` },
    x: { domain, nice: true, label: `adds to the centred logit of “${token}”` },
    y: { scale: "category", categories: names },
  });
  values.forEach((value, i) => {
    const ev = refAt(parts, i);
    const lines = [[ev ? "adds" : "adds, computed here", format(value, ".3g")]];
    const series = { ...view.series(role), ...(!ev && { color: "purple", hollow: true }) };
    unlessLive(panel.bar(value, names[i], { series, ev, about: () => ({ title: names[i], lines, ev }) }));
  });
  return [box];
}
