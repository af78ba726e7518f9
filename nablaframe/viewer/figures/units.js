/** The views of single units: the most active neurons and latents with their names, and a latent opened up. */

import { ranked } from "./algebra.js";
import { html } from "./kit.js";
import { chip, note, numberAt, published, tableOf } from "./parts.js";
import { upTo, valueName } from "./settings.js";

const LISTED_UNITS = 5;
const NAMED_FROM = 0.5; // as meters/naming.py has it

/** @param {number} block */
export const latentsAfter = (block) => `blocks.${block}.hook_resid_post.hook_sae_acts_post`;

/** Gives a unit's name and its F1, as two cells. @param {Side} side @param {string} units */
async function namer({ about, tool }, units) {
  if (!about.names.length) return () => ["–", "–"];
  const [names, f1] = await Promise.all([tool(`${units}.name`), tool(`${units}.f1`)]);
  return (/** @type {number} */ unit) => {
    const { variable, value } = about.names[names.data[unit]];
    const name = `${variable} = ${valueName(about, value)}`;
    const text =
      f1.data[unit] >= NAMED_FROM ? html("strong", {}, name) : html("span", { class: "nv-faint" }, `(${name})`);
    return [text, numberAt(f1, unit, ".2f", "")];
  };
}

/** @param {Side} side @param {"neurons" | "latents"} kind @param {number[]} blocks @param {(block: number) => string} hook */
async function mostActive(side, kind, blocks, hook) {
  const lists = blocks.map(async (block) => {
    const [values, nameOf] = await Promise.all([side.read(hook(block)), namer(side, `${kind}.${block}`)]);
    const leading = ranked(values.data).slice(0, LISTED_UNITS);
    return leading
      .filter((unit) => values.data[unit] > 0)
      .map((unit) => [
        `${block}.${unit}`,
        numberAt(values, unit, ".3g", `${side.role}.${kind}.${block}.${unit}`),
        ...nameOf(unit),
      ]);
  });
  const headings = [`Block.${kind.slice(0, -1)}`, "Activation", "Name", "F1"];
  return tableOf(`The ${side.role} model's ${kind}`, headings, (await Promise.all(lists)).flat());
}

/** @param {Side} side */
export async function neuronsView(side) {
  return [
    await mostActive(side, "neurons", upTo(side.about.config.layers), (block) => `blocks.${block}.mlp.hook_post`),
  ];
}

/** @param {Side} side */
export async function latentsView(side) {
  const [{ saes }, [{ ref }]] = [side.about, side.view.data.about];
  const errors = saes.flatMap(({ block, fvu }, i) => [
    i ? ", " : "",
    published(fvu[side.role], `${ref}/saes/${i}/fvu/${side.role}`, ".1%"),
    ` after block ${block}`,
  ]);
  const blocks = saes.map(({ block }) => block);
  return [await mostActive(side, "latents", blocks, latentsAfter), note("Variance left unexplained: ", ...errors, ".")];
}

/** @param {Side} side */
export async function openedView(side) {
  const { about, role, settings, read } = side;
  const before = about.saes[about.saes.findIndex(({ block }) => block === settings.opened) - 1].block;
  const [[latent, inputs, shares, codes], nameOf, ownName] = await Promise.all([
    Promise.all(["opened.latent", "opened.inputs", "opened.shares", latentsAfter(settings.opened)].map(read)),
    namer(side, `latents.${before}`),
    namer(side, `latents.${settings.opened}`),
  ]);
  const [unit, rows] = [latent.data[0], upTo(shares.data.length)];
  const [name, f1] = ownName(unit);
  const activation = numberAt(codes, unit, ".3g", `${role}.opened`);
  const cells = rows.map((i) => {
    const [position, input] = [inputs.data[2 * i], inputs.data[2 * i + 1]];
    const place = [`${position} `, chip(about.tokens[settings.tokens[position]])];
    return [`${before}.${input}`, place, numberAt(shares, i, ".3g", `${role}.opened.${i}`), ...nameOf(input)];
  });
  return [
    html("p", {}, `Latent ${settings.opened}.${unit}, `, name, " with F1 ", f1, ", is at ", activation, "."),
    tableOf(`Its inputs in the ${role} model`, ["Input", "Position", "Adds", "Name", "F1"], cells),
  ];
}
