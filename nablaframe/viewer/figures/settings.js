/** From a figure's state to the experiment that it asks for. A name that is absent or blank takes the example's value. */

import { format } from "./kit.js";

/** @param {number} count */
export const upTo = (count) => Array.from({ length: count }, (_, i) => i);

/** @param {RunFacts} about @param {number[]} tokens */
export const spelled = (about, tokens) => tokens.map((token) => about.tokens[token]).join(" ");

/** As zoo/words.py has them. */
const UNKNOWN = "<unk>";
const PIECE = /<\|endoftext\|>|<unk>|[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*|[^\s\p{C}]/gu;

/** Whether the tokens are the words of a text. @param {RunFacts} about */
export const isText = ({ tokens }) => tokens[0] === UNKNOWN;

/** A text has no planted variables, so each of its values is a token. @param {RunFacts} about @param {number} value */
export const valueName = (about, value) => (isText(about) ? about.tokens[value] : String(value));

/** The units that have names, and so sets. @param {RunFacts} about */
export function namedUnits({ config, saes, names }) {
  const all = [
    ...upTo(config.layers).map((block) => `neurons.${block}`),
    ...saes.map(({ block }) => `latents.${block}`),
  ];
  return names.length ? all : [];
}

/** @param {RunFacts} about */
export const variablesOf = ({ names }) => [...new Set(names.map((name) => name.variable))];

/** @param {RunFacts} about @param {string} variable */
export const valuesOf = ({ names }, variable) => names.filter((n) => n.variable === variable).map((n) => n.value);

/** What is typed for a sign that few keyboards have. @type {Map<string, string>} */
const TYPED_FOR = new Map(Object.entries({ "->": "→", "=>": "⇒" }));

/** What the run's tokenizer makes of it. @param {RunFacts} about @param {string} text */
function readWords({ tokens }, text) {
  const lowered = [...text.normalize("NFKC")].map((letter) => letter.toLowerCase()).join(""); // no final sigma
  const plain = lowered
    .replace(/\p{Cf}/gu, "")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');
  return { tokens: (plain.match(PIECE) ?? []).map((piece) => Math.max(0, tokens.indexOf(piece))), unknown: [] };
}

/** Names or numbers, parted by spaces or commas. A sign needs no space around it. @param {RunFacts} about @param {string} text */
function readTokens(about, text) {
  /** @param {string} word */
  const tokenOf = (word) => {
    const named = [word, TYPED_FOR.get(word) ?? word].map((name) => about.tokens.indexOf(name)).find((i) => i >= 0);
    return named ?? (/^\d+$/.test(word) && Number(word) < about.tokens.length ? Number(word) : -1);
  };
  /** @type {{ tokens: number[], unknown: string[] }} */
  const read = { tokens: [], unknown: [] };
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const pieces = tokenOf(word) >= 0 ? [word] : (word.match(/[-=]>|[\p{L}\d]+|[^,[\]]/gu) ?? []);
    if (pieces.some((piece) => tokenOf(piece) < 0)) read.unknown.push(word);
    else read.tokens.push(...pieces.map(tokenOf));
  }
  return read;
}

/** @param {RunFacts} about @param {string} text @param {string} what @param {string[]} problems */
function windowOf(about, text, what, problems) {
  const [{ tokens, unknown }, { context }] = [(isText(about) ? readWords : readTokens)(about, text), about.config];
  if (unknown.length) {
    const words = [...new Set(unknown)].slice(0, 5).map((word) => `“${word.slice(0, 20)}”`);
    const names = about.tokens.filter((name, token) => name !== String(token));
    const also = names.length ? `, or ${names.slice(0, 12).join(" ")}${names.length > 12 ? " …" : ""}` : "";
    const known = `Type numbers from 0 to ${about.tokens.length - 1}${also}`;
    problems.push(`${what} has ${format(words)}, which this model has no token for. ${known}`);
  } else if (tokens.length > context) {
    problems.push(`${what} has ${tokens.length} tokens, and this model reads at most ${context}.`);
  } else if (!tokens.length) problems.push(`${what} is empty. Type at least one token.`);
  return tokens;
}

/** @param {string} text @param {number} length @param {string[]} problems */
function positionsOf(text, length, problems) {
  const runs = text
    .replace(/\s*[-–]\s*/g, "-")
    .split(/[\s,]+/)
    .filter(Boolean);
  const ends = runs.map((run) => (/^\d+(-\d+)?$/.test(run) ? run.split("-").map(Number) : [Infinity]));
  if (!ends.length || ends.some(([first, last = first]) => first > last || last >= length)) {
    problems.push(`Give positions that both windows have, from 0 to ${length - 1}, as in “0 2” or “0-2”.`);
  }
  return upTo(length).filter((at) => ends.some(([first, last = first]) => first <= at && at <= last));
}

/** The trace holds one experiment, so it ignores the state. @param {RunFacts} about @param {State} given @returns {Settings} */
export function settingsOf(about, given) {
  const { edit } = given;
  /** @type {State} */
  const state = edit === "recorded" ? {} : given;
  /** @template T, U @param {string} name @param {T[]} options @param {U} otherwise */
  const chosen = (name, options, otherwise) => options.find((option) => String(option) === state[name]) ?? otherwise;
  const index = chosen("example", upTo(about.examples.length), 0);
  const [example, blocks] = [about.examples[index], upTo(about.config.layers)];
  /** @type {string[]} */
  const problems = [];

  const own = example.window.slice(0, -1);
  const tokens = state.window ? windowOf(about, state.window, "The window", problems) : own;
  const [isPlanted, places] = [String(tokens) === String(own), upTo(tokens.length)];
  const position = chosen("position", places, tokens.length === own.length ? example.position : tokens.length - 1);
  const hasSource = edit === "patch" || edit === "freeze";
  const source = hasSource && state.source ? windowOf(about, state.source, "The source", problems) : example.source;
  const shared = Math.min(tokens.length, source.length);
  const patched = state.patch_at || example.patch_at.map((at) => Math.min(at, shared - 1)).join(" ");
  const patch_at = edit === "patch" && !problems.length ? positionsOf(patched, shared, problems) : example.patch_at;
  if (edit === "freeze" && !problems.length && source.length < tokens.length) {
    problems.push(`The source has ${source.length} tokens, and needs as many as the window: ${tokens.length}.`);
  }

  let { swap } = example;
  if (swap) {
    const [variable, at] = [chosen("variable", variablesOf(about), swap.variable), chosen("at", places, position)];
    const values = valuesOf(about, variable);
    const held = values.find((value) => value === example.planted[variable]?.[at]);
    const old = chosen("old", values, held ?? (variable === swap.variable ? swap.old : values[0]));
    const next = variable === swap.variable ? swap.new : values[(values.indexOf(old) + 1) % values.length];
    swap = {
      units: chosen("units", namedUnits(about), swap.units),
      variable,
      old,
      new: chosen("new", values, next),
      at,
    };
  }
  const openable = about.saes.slice(1).map(({ block }) => block);
  return {
    ...{ ...example, edit, example: index, tokens, isPlanted, position, source, patch_at, swap, problems },
    patch_block: chosen("patch_block", blocks, example.patch_block),
    freeze_block: chosen("freeze_block", blocks, example.freeze_block),
    head_block: chosen("head_block", blocks, example.head_block),
    head: chosen("head", upTo(about.config.heads), example.head),
    mlp_block: chosen("mlp_block", blocks, example.mlp_block),
    draw: chosen("draw", upTo(about.draws.length), example.draw),
    frozen: canFreeze(edit) ? chosen("frozen", blocks, null) : null,
    target: chosen("target", upTo(about.tokens.length), isPlanted ? example.window[position + 1] : null),
    opened: chosen("opened", openable, openable.at(-1) ?? 0),
    rank: chosen("rank", upTo(RANKS), 0),
  };
}

/** How many of the leading latents can be opened up. */
export const RANKS = 8;

/** Whether a block can be held at what it wrote without this edit. @param {string} edit */
export const canFreeze = (edit) => !["recorded", "none", "freeze"].includes(edit);
