/** The page holds its own numbers and claims against the evidence that it carries. */

import { all } from "./dom.js";
import { resolveRef } from "./evidence.js";
import { format } from "./format.js";
import { evaluate, truthy } from "./formula.js";
import { parseJson } from "./parse.js";
import { splitRefs } from "./refs.js";

export const PROSE = "data[data-ev], [data-claim]";

/** @param {HTMLElement} element @returns {Json} */
export function formulaOf({ dataset }) {
  return dataset.formula ? parseJson(dataset.formula) : undefined;
}

/** What is wrong with a number or a claim, if anything. @param {HTMLElement} element */
async function discrepancy(element) {
  const { ev, claim, format: spec } = element.dataset;
  try {
    const value = evaluate(formulaOf(element) ?? ["ev", 0], await Promise.all(splitRefs(ev).map(resolveRef)));
    if (claim !== undefined) return truthy(value) ? "" : "The evidence does not bear this claim out.";
    // JavaScript cannot tell the integer 10 ** 20 from the float, and Python prints the two differently.
    const texts = [value, typeof value === "bigint" && element.dataset.formula ? Number(value) : value];
    if (texts.some((candidate) => format(candidate, spec) === element.textContent)) return "";
    return `The evidence gives ${format(value, spec)}.`;
  } catch (error) {
    return `This cannot be checked: ${/** @type {Error} */ (error).message}`;
  }
}

/** Marks what differs, and counts. */
export async function checkProse() {
  const elements = all(PROSE);
  const problems = await Promise.all(elements.map(discrepancy));
  elements.forEach((element, i) => {
    if (problems[i]) element.dataset.differs = element.title = problems[i];
  });
  const claims = elements.filter((element) => "claim" in element.dataset).length;
  return { numbers: elements.length - claims, claims, differing: elements.filter((_, i) => problems[i]) };
}
