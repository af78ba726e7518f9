/** Edges: the published rates with their labels, and, under an edit, what the later sets do in this one window. */

import { ranked } from "./algebra.js";
import { setOf } from "./edits.js";
import { computed, html } from "./kit.js";
import { chip, note, published, tableOf } from "./parts.js";
import { valueName, valuesOf, variablesOf } from "./settings.js";
import { latentsAfter } from "./units.js";

/** @param {Side} side */
export function publishedEdges({ about, role, view }) {
  const own = (view.data.edges ?? []).filter(({ value }) => value.task === about.task && value.model === role);
  if (!own.length) return note("No edge was measured for this model.");
  const rows = own.map(({ value, ref }) => [
    `${value.edge}, ${value.from_block}\u00a0→\u00a0${value.to_block}`,
    ...["follows", "null", "frozen"].map((rate) => published(value[rate].rate, `${ref}/${rate}/rate`, ".0%")),
    html("span", { "data-mark": "text", "data-ev": `${ref}/label` }, value.label),
  ]);
  return tableOf(`The ${role} model's edges`, ["Edge, blocks", "Follows", "Null", "Frozen", "Label"], rows);
}

/** Gives the summed activation of a value's set. @param {Side} side @param {number} block @param {Side["read"]} read */
async function weigher({ about, tool }, block, read) {
  const [codes, members] = await Promise.all([read(latentsAfter(block)), tool(`latents.${block}.members`)]);
  return (/** @type {string} */ variable, /** @type {number} */ value) =>
    setOf(members.data, about, variable, value).reduce((sum, { unit }) => sum + codes.data[unit], 0);
}

/** For a swap, the two sets that it moves between; otherwise each planted variable's strongest. @param {Side} side */
export async function liveEdges(side) {
  const { about, role, settings, read, unedited } = side;
  if (!about.names.length) return note("No value is frequent enough to have a set.");
  const swap = settings.edit === "swap" ? settings.swap : null;
  const variables = variablesOf(about).filter((name) => name in settings.planted || name === swap?.variable);
  const lists = about.saes.map(async ({ block }) => {
    const weighers = await Promise.all(
      (unedited ? [unedited, read] : [read]).map((from) => weigher(side, block, from)),
    );
    return variables.map((variable) => {
      const values = valuesOf(about, variable);
      const cells = weighers.map((weigh, when) => {
        const strongest = values[ranked(values.map((value) => weigh(variable, value)))[0]];
        const shown =
          swap?.variable === variable ? [swap.old, swap.new] : weigh(variable, strongest) ? [strongest] : [];
        const sums = shown.map((value) => {
          const sum = computed(`${role}.set.${block}.${variable}.${value}.${when}`, weigh(variable, value), ".2g");
          return html("span", { class: "nv-guess" }, chip(valueName(about, value)), sum);
        });
        return sums.length ? sums : "none active";
      });
      return [`${variable}, block\u00a0${block}`, ...cells];
    });
  });
  const headings = ["Sets of", ...(unedited ? ["Without the edit", "With the edit"] : ["Strongest"])];
  return tableOf(`The ${role} model's sets in this window`, headings, (await Promise.all(lists)).flat());
}
