/** What the views are built from. A published number names its evidence; a live one is boxed, and names none. */

import { ranked } from "./algebra.js";
import { computed, format, html } from "./kit.js";

/** @typedef {Node | string} Content */

/** @param {Match[]} matches @param {string} name @returns {Shown} */
export function tensorFrom([match], name) {
  if (!match) throw new Error(`The release has no tensor ${name}.`);
  return { ...match.value, ref: match.ref };
}

/** @param {Shown} tensor @param {number} index Flat. */
export function refAt({ ref, shape = [] }, index) {
  let steps = "";
  for (const size of shape.toReversed()) [steps, index] = [`/${index % size}${steps}`, Math.floor(index / size)];
  return ref && ref + steps;
}

/** @param {number} value @param {string} ref @param {string} spec */
export function published(value, ref, spec) {
  return html("span", { class: "nv-published", "data-mark": "value", "data-ev": ref }, format(value, spec));
}

/** @param {Shown} tensor @param {number} index @param {string} spec @param {string} name For the audit, if it is live. */
export function numberAt(tensor, index, spec, name) {
  const [value, ref] = [tensor.data[index], refAt(tensor, index)];
  return ref ? published(value, ref, spec) : computed(name, value, spec);
}

/** A mark that the browser worked out has no evidence, so it must not pass for one that has. @param {Element} mark */
export function unlessLive(mark) {
  if (!mark.hasAttribute("data-ev")) mark.removeAttribute("data-mark");
}

/** @param {string} text @param {Attributes} attributes */
export function chip(text, attributes = {}) {
  return html("span", { class: "nv-token", ...attributes }, text);
}

/** @param {Content[]} content */
export function note(...content) {
  return html("p", { class: "nf-note" }, ...content);
}

/** The first cell of each row heads it. @param {string} name @param {string[]} headings @param {(Content | Content[])[][]} rows */
export function tableOf(name, headings, rows) {
  const head = html(
    "tr",
    {},
    ...headings.map((text) => html(text ? "th" : "td", { scope: text ? "col" : null }, text)),
  );
  const body = rows.map((cells) =>
    html("tr", {}, ...cells.map((cell, i) => html(i ? "td" : "th", { scope: i ? null : "row" }, ...[cell].flat()))),
  );
  const table = html("table", { class: "nv-table" }, html("thead", {}, head), html("tbody", {}, ...body));
  return html("div", { class: "nf-scroll", tabindex: "0", role: "group", "aria-label": name }, table);
}

const PLACES = ["first", "second", "third"];

/**
 * The likeliest tokens of one row of probabilities.
 * @param {RunFacts} about @param {Shown} tensor @param {number} row @param {string} name
 */
export function likeliest({ tokens }, tensor, row, name, count = PLACES.length) {
  const start = row * tokens.length;
  const leading = ranked(tokens.map((_, token) => tensor.data[start + token])).slice(0, count);
  return leading.map((token, i) => {
    const share = numberAt(tensor, start + token, ".1%", `${name}.${PLACES[i]}`);
    return html("span", { class: "nv-guess" }, chip(tokens[token]), share);
  });
}

/** @param {string} title @param {boolean} isLive @param {Content[]} content */
export function framed(title, isLive, ...content) {
  const origin = html("span", { class: "nv-origin" }, isLive ? "Computed in this browser" : "From the release");
  const heading = html("p", { class: "nv-heading" }, html("strong", {}, title), origin);
  return html("div", { class: `nv-frame${isLive ? " nv-live" : ""}` }, heading, ...content);
}

/** Two frames stand side by side where there is room. @param {number} width */
export function columnsIn(width) {
  const [gap, padding, count] = [16, 22, width < 720 ? 1 : 2];
  return {
    inside: Math.floor((width - gap * (count - 1)) / count) - padding,
    /** @param {Content[]} frames */
    of: (...frames) => html("div", { class: "nv-pair", style: `--columns:${count}` }, ...frames),
  };
}

/**
 * The window, a token at a time.
 * @param {RunFacts} about @param {number[]} tokens @param {number} position @param {(position: number) => void} [pick]
 */
export function strip(about, tokens, position, pick) {
  const items = tokens.map((token, at) => {
    const content = [html("small", {}, String(at)), " ", about.tokens[token]];
    const attributes = { class: "nv-place", "aria-current": at === position ? "true" : null };
    if (!pick) return html("span", attributes, ...content);
    const label = { title: `Read position ${at}`, "data-focus": `at ${at}` };
    const item = html("button", { type: "button", ...attributes, ...label }, ...content);
    item.addEventListener("click", () => pick(at));
    return item;
  });
  return html("div", { class: "nv-strip", role: "group", "aria-label": "The window, by position" }, ...items);
}

/** @type {Record<string, string>} */
const UNIT_FORMATS = { share: ".1%", nats: ".2g", count: "," };

/** What a gate measured for a view or an edit. The figure reads it as `gate.NAME`. @param {View} view @param {string} name */
export function gateBadge({ data }, name) {
  if (!Object.keys(data).some((read) => read.startsWith("gate."))) return ""; // a report without gates
  /** @param {Content[]} content */
  const line = (...content) => html("p", { class: "nv-gate" }, ...content);
  const [result] = data[`gate.${name}`] ?? [];
  if (!result) return line(html("span", { class: "nf-badge" }, "no gate"), " No gate has measured this.");
  /** @type {{ gate: string, passed: boolean | null, checks: Json[] }} */
  const { gate, passed, checks } = result.value;
  const outcome = passed === null ? "recorded" : passed ? "passed" : "failed";
  const href = `index.html#gate-${gate.toLowerCase().replace(".", "_")}`;
  const badge = html("a", { class: "nf-badge", "data-outcome": outcome, href }, `${gate} ${outcome}`);
  if (!checks.length) return line(badge, " Measured, with no bar to meet.");
  // Where a gate covers several tasks, another task's checks are listed only if they were missed.
  const own = checks.filter(({ what }) => what.startsWith(data.about[0].value.task));
  const listed = checks.flatMap((check, i) => {
    if (own.length && check.met && !own.includes(check)) return [];
    const value = published(check.value, `${result.ref}/checks/${i}/value`, UNIT_FORMATS[check.unit]);
    return [` ${check.met ? "✓" : "✗"}\u00a0${check.what}:\u00a0`, value];
  });
  return line(badge, ...listed);
}
