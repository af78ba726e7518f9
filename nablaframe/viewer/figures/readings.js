/** What the views show of one pass. readings.py records the same tensors, under the same names. */

import { dot, multiply, ranked, rowOf, softmax } from "./algebra.js";
import { backward } from "./backward.js";
import { encode, watching, written } from "./edits.js";
import { moments, throughBlocks, unembed } from "./forward.js";

/** @param {Equipment} equipment @param {Pass["seen"]} seen @param {Settings} settings */
export function readingsOf({ model, tools, saes }, seen, { tokens, position, target }) {
  const { width, layers } = model;
  /** @param {string} hook */
  const here = (hook) => rowOf(seen[hook], position, seen[hook].length / tokens.length);
  const probabilities = softmax(here("logits"));
  const size = probabilities.length;
  /** @type {Record<string, Rows>} */
  const found = {
    logits: seen.logits,
    probabilities,
    logit_lens: new Float64Array(layers * size),
    j_lens: new Float64Array(layers * size),
    attribution: attributionOf(model, here, target ?? ranked(probabilities)[0]),
  };
  for (let block = 0; block < layers; block++) {
    const [pattern, neurons, after] = ["attn.hook_pattern", "mlp.hook_post", "hook_resid_post"].map(
      (name) => `blocks.${block}.${name}`,
    );
    const mapped = multiply(here(after), rowOf(tools["lens.jacobians"], block, width * width), width);
    found.logit_lens.set(softmax(unembed(model, here(after))), block * size);
    found.j_lens.set(softmax(unembed(model, mapped)), block * size);
    found[pattern] = seen[pattern];
    found[neurons] = here(neurons);
    if (saes[block]) found[`${after}.hook_sae_acts_post`] = encode(saes[block], here(after));
  }
  return found;
}

/**
 * The embedding; each block's heads and its MLP; and the rest of the centred logit, which is the biases and whatever an
 * edit wrote straight into the residual.
 * @param {Transformer} model @param {(hook: string) => Rows} here @param {number} target
 */
function attributionOf({ layers, heads, width, epsilon, weights }, here, target) {
  const [embedding, logits, size] = [weights["wte.weight"], here("logits"), width / heads];
  const gained = weights["ln_f.weight"].map((gain, i) => {
    const column = logits.map((_, token) => embedding[token * width + i]);
    return gain * (column[target] - moments(column, 0).mean);
  });
  const [{ mean }, { scale }] = [moments(gained, 0), moments(here(`blocks.${layers - 1}.hook_resid_post`), epsilon)];
  const direction = gained.map((each) => (each - mean) * scale);
  const parts = [dot(here("blocks.0.hook_resid_pre"), 0, direction, 0, width)];
  for (let block = 0; block < layers; block++) {
    const z = here(`blocks.${block}.attn.hook_z`);
    const byUnit = multiply(direction, weights[`h.${block}.attn.c_proj.weight`], width);
    for (let head = 0; head < heads; head++) parts.push(dot(z, head * size, byUnit, head * size, size));
    parts.push(dot(here(`blocks.${block}.hook_mlp_out`), 0, direction, 0, width));
  }
  const rest = parts.reduce((left, part) => left - part, logits[target] - moments(logits, 0).mean);
  return Float64Array.from([...parts, rest]);
}

/**
 * One latent's pre-activation, shared among the active latents of the SAE before, as meters/opening.py shares it.
 * @param {Equipment} equipment @param {Pass["seen"]} seen @param {Intervention[]} edits @param {Settings} settings
 */
export function openedUp({ model, tools, saes }, seen, edits, { position, opened, rank }) {
  const [{ width }, steps, most] = [model, 5, 12];
  const before = Math.max(...Object.keys(saes).map((block) => (Number(block) < opened ? Number(block) : -1)));
  const [upstream, to, f1] = [saes[before], saes[opened], tools[`latents.${opened}.f1`]];
  const active = encode(to, rowOf(seen[`blocks.${opened}.hook_resid_post`], position, width));
  const latent = ranked(active.map((code, i) => code * (f1?.[i] ?? 1)))[rank];

  const x = seen[`blocks.${before}.hook_resid_post`].slice(0, (position + 1) * width);
  const [codes, reader] = [encode(upstream, x), new Float64Array(x.length)];
  const [whole, latents] = [written(upstream, codes), upstream.b_enc.length];
  reader.set(rowOf(to.W_enc, latent, width), position * width);
  const shares = new Float64Array(codes.length);
  for (let step = 0; step < steps; step++) {
    const [pass, faded] = [watching(edits), x.map((each, i) => each + ((step + 0.5) / steps - 1) * whole[i])];
    throughBlocks(model, faded, before + 1, opened + 1, pass.hook);
    const slope = backward(model, pass, reader, before + 1, opened + 1);
    codes.forEach((code, i) => {
      const start = Math.floor(i / latents) * width;
      if (code) shares[i] += (code * dot(slope, start, upstream.W_dec, (i % latents) * width, width)) / steps;
    });
  }
  const inputs = [...shares.keys()].filter((i) => shares[i]).sort((i, j) => shares[j] - shares[i]);
  const leading = inputs.slice(0, most);
  return {
    "opened.latent": [latent],
    "opened.inputs": leading.flatMap((i) => [Math.floor(i / latents), i % latents]),
    "opened.shares": leading.map((i) => shares[i]),
  };
}

export const READINGS = [readingsOf, attributionOf, openedUp];
