/** The edits that a reader can make. examples.py makes the same ones in JAX. */

import { addScaled, multiply, plus, ranked, rowOf } from "./algebra.js";
import { forward } from "./forward.js";

/** A hook that makes these edits, and remembers what it sees. @param {Intervention[]} edits @returns {Pass} */
export function watching(edits) {
  /** @type {Pass} */
  const pass = {
    seen: {},
    kept: {},
    hook(name, value) {
      for (const { keeps, adds } of edits.filter((edit) => edit.hook === name)) {
        pass.kept[name] ??= new Uint8Array(value.length).fill(1);
        const kept = pass.kept[name];
        value = value.slice();
        for (let i = 0; i < value.length; i++) {
          if (keeps && !keeps(i, value[i])) value[i] = kept[i] = 0;
          if (adds) value[i] += adds(i);
        }
      }
      pass.seen[name] = value;
      return value;
    },
  };
  return pass;
}

/** Every hook point of one pass. @param {Transformer} model @param {ArrayLike<number>} tokens @param {Intervention[]} edits */
export function runWith(model, tokens, edits = []) {
  const { hook, seen } = watching(edits);
  forward(model, tokens, hook);
  return seen;
}

/** @param {Equipment} equipment @param {Settings} settings @param {RunFacts} about @param {Pass["seen"]} clean */
export function editsOf(equipment, settings, about, clean) {
  const { model } = equipment;
  const { width, heads } = model;
  /** @type {Record<string, () => Intervention[]>} */
  const kinds = {
    none: () => [],
    patch() {
      const hook = `blocks.${settings.patch_block}.hook_resid_post`;
      const source = runWith(model, settings.source)[hook];
      /** @param {number} i */
      const isPatched = (i) => settings.patch_at.includes(Math.floor(i / width));
      return [{ hook, keeps: (i) => !isPatched(i), adds: (i) => (isPatched(i) ? source[i] : 0) }];
    },
    freeze: () => heldAt(settings.freeze_block, runWith(model, settings.source)),
    head() {
      const hook = `blocks.${settings.head_block}.attn.hook_z`;
      return [{ hook, keeps: (i) => Math.floor((i % width) / (width / heads)) !== settings.head }];
    },
    mlp: () => [{ hook: `blocks.${settings.mlp_block}.hook_mlp_out`, keeps: () => false }],
    weak: () => weakRemoval(equipment),
    random: () => randomRemoval(equipment, about.draws[settings.draw].map(pcg64), settings.tokens.length),
    swap: () => (settings.swap ? [swapOf(equipment, settings.swap, about, clean)] : []),
  };
  return [...kinds[settings.edit](), ...(settings.frozen === null ? [] : heldAt(settings.frozen, clean))];
}

/** @param {number} block @param {Pass["seen"]} seen @returns {Intervention[]} */
function heldAt(block, seen) {
  const hooks = [`blocks.${block}.hook_attn_out`, `blocks.${block}.hook_mlp_out`];
  return hooks.map((hook) => ({ hook, keeps: () => false, adds: (i) => seen[hook][i] }));
}

/** @param {Equipment} equipment @returns {Intervention[]} */
export function weakRemoval({ model: { layers }, tools }) {
  return Array.from({ length: layers }, (_, block) => {
    const weak = rowOf(tools["removal.weak"], block, tools["removal.weak"].length / layers);
    return { hook: `blocks.${block}.mlp.hook_post`, keeps: (i, value) => Math.abs(value) >= weak[i % weak.length] };
  });
}

/**
 * For the next window of each block's stream.
 * @param {Equipment} equipment @param {ReturnType<typeof pcg64>[]} streams @param {number} length
 * @returns {Intervention[]}
 */
export function randomRemoval({ tools }, streams, length) {
  return streams.map((draw, block) => {
    const shares = rowOf(tools["removal.share"], block, tools["removal.share"].length / streams.length);
    const [cuts, lots] = [shares.map((share) => Math.floor(share * 2 ** 16)), draw(length * shares.length)];
    return { hook: `blocks.${block}.mlp.hook_post`, keeps: (i) => lots[i] >= cuts[i % cuts.length] };
  });
}

/** NumPy's PCG64, read sixteen bits at a time as `ZeroAtRandom` reads it. @param {Stream} stream */
export function pcg64(stream) {
  let state = BigInt(stream.state);
  const increment = BigInt(stream.increment);
  return (/** @type {number} */ count) => {
    const words = new BigUint64Array(Math.ceil(count / 4));
    for (let i = 0; i < words.length; i++) {
      state = BigInt.asUintN(128, state * 0x2360ed051fc65da44385df649fccf645n + increment);
      const [folded, turn] = [BigInt.asUintN(64, (state >> 64n) ^ state), state >> 122n];
      words[i] = (folded >> turn) | (folded << (64n - turn));
    }
    return new Uint16Array(words.buffer);
  };
}

/** The codes of each row, as [row, latent]. @param {Sae} sae @param {Rows} rows */
export function encode({ k, W_enc, b_enc }, rows) {
  const values = plus(multiply(rows, W_enc, W_enc.length / b_enc.length), b_enc);
  for (let start = 0; start < values.length; start += b_enc.length) {
    const row = values.subarray(start, start + b_enc.length);
    for (const [rank, latent] of ranked(row).entries()) if (rank >= k || row[latent] < 0) row[latent] = 0;
  }
  return values;
}

/** What codes add to the residual. @param {Sae} sae @param {Rows} codes */
export function written({ W_dec, b_enc: { length: latents } }, codes) {
  const width = W_dec.length / latents;
  const rows = new Float64Array((codes.length / latents) * width);
  codes.forEach((code, i) => {
    if (code) addScaled(rows, Math.floor(i / latents) * width, W_dec, (i % latents) * width, width, code);
  });
  return rows;
}

/** The units in the set of one name. @param {ArrayLike<number>} members @param {RunFacts} about @param {string} variable @param {number} value */
export function setOf(members, { names }, variable, value) {
  const size = members.length / names.length;
  const start = size * names.findIndex((name) => name.variable === variable && name.value === value);
  const places = Array.from({ length: size }, (_, i) => ({ unit: members[start + i], place: start + i }));
  return places.filter(({ unit }) => unit >= 0);
}

/**
 * Takes out the old value's set, and puts in the new one's at its means. An SAE's error stays as it was.
 * @param {Equipment} equipment @param {Swap} swap @param {RunFacts} about @param {Pass["seen"]} clean
 * @returns {Intervention}
 */
function swapOf({ model, tools, saes }, swap, about, clean) {
  const [kind, block] = swap.units.split(".");
  const sae = kind === "latents" ? saes[Number(block)] : null;
  const hook = `blocks.${block}.${sae ? "hook_resid_post" : "mlp.hook_post"}`;
  const size = sae ? model.width : tools[`${swap.units}.f1`].length;
  const row = rowOf(clean[hook], swap.at, size);
  const codes = sae ? encode(sae, row) : row;
  const [members, means, change] = [tools[`${swap.units}.members`], tools[`${swap.units}.means`], codes.map(() => 0)];
  for (const { unit } of setOf(members, about, swap.variable, swap.old)) change[unit] -= codes[unit];
  for (const { unit, place } of setOf(members, about, swap.variable, swap.new)) change[unit] += means[place];
  const added = sae ? written(sae, change) : change;
  return { hook, adds: (i) => (Math.floor(i / size) === swap.at ? added[i % size] : 0) };
}

export const EDITS = [
  ...[watching, runWith, editsOf, heldAt, weakRemoval, randomRemoval, pcg64],
  ...[encode, written, setOf, swapOf],
];
