/** GPT-2's forward pass for one window, in float64, with TransformerLens's hook points. It follows model/gpt.py. */

import { addScaled, dot, multiply, plus, softmax, transpose } from "./algebra.js";

/**
 * @param {Json} config A GPT-2 folder's config.json.
 * @param {Record<string, Rows>} weights Its tensors, without `transformer.`.
 * @returns {Transformer}
 */
export function transformerOf(config, weights) {
  /** @type {Record<string, Rows>} */
  const transposed = {};
  for (const name in weights) {
    const layer = /^(.*\.c_\w+)\.weight$/.exec(name)?.[1];
    if (layer) transposed[layer] = transpose(weights[name], weights[`${layer}.bias`].length);
  }
  const { n_layer: layers, n_head: heads, n_embd: width, layer_norm_epsilon: epsilon } = config;
  return { layers, heads, width, epsilon, weights, transposed };
}

/** @param {Transformer} model @param {ArrayLike<number>} tokens @param {HookFunction} hook @returns {Rows} Logits. */
export function forward(model, tokens, hook) {
  const { width, weights } = model;
  const [embedding, places] = [weights["wte.weight"], weights["wpe.weight"]];
  const x = places.slice(0, tokens.length * width);
  for (let i = 0; i < x.length; i++) x[i] += embedding[tokens[Math.floor(i / width)] * width + (i % width)];
  return hook("logits", unembed(model, throughBlocks(model, x, 0, model.layers, hook)));
}

/** @param {Transformer} model @param {Rows} x @param {number} first @param {number} stop @param {HookFunction} hook */
export function throughBlocks(model, x, first, stop, hook) {
  for (let block = first; block < stop; block++) {
    /** @type {HookFunction} */
    const at = (name, value) => hook(`blocks.${block}.${name}`, value);
    const h = `h.${block}`;
    x = at("hook_resid_pre", x);
    const qkv = at("attn.hook_qkv", linear(model, `${h}.attn.c_attn`, layerNorm(model, `${h}.ln_1`, x)));
    const z = at("attn.hook_z", mix(model, at("attn.hook_pattern", attend(model, qkv)), qkv));
    x = at("hook_resid_mid", plus(x, at("hook_attn_out", linear(model, `${h}.attn.c_proj`, z))));
    const pre = at("mlp.hook_pre", linear(model, `${h}.mlp.c_fc`, layerNorm(model, `${h}.ln_2`, x)));
    const written = linear(model, `${h}.mlp.c_proj`, at("mlp.hook_post", gelu(pre)));
    x = at("hook_resid_post", plus(x, at("hook_mlp_out", written)));
  }
  return x;
}

/** @param {Transformer} model @param {Rows} x */
export function unembed(model, x) {
  return multiply(layerNorm(model, "ln_f", x), model.weights["wte.weight"], model.width);
}

/** @param {Transformer} model @param {string} layer @param {Rows} x */
function linear({ weights, transposed }, layer, x) {
  const bias = weights[`${layer}.bias`];
  return plus(multiply(x, transposed[layer], transposed[layer].length / bias.length), bias);
}

/** @param {Transformer} model @param {string} layer @param {Rows} x */
function layerNorm({ weights, width, epsilon }, layer, x) {
  const [gain, bias, y] = [weights[`${layer}.weight`], weights[`${layer}.bias`], new Float64Array(x.length)];
  for (let start = 0; start < x.length; start += width) {
    const { mean, scale } = moments(x.subarray(start, start + width), epsilon);
    for (let i = 0; i < width; i++) y[start + i] = (x[start + i] - mean) * scale * gain[i] + bias[i];
  }
  return y;
}

/** @param {Rows} row @param {number} epsilon */
export function moments(row, epsilon) {
  let [mean, squares] = [0, 0];
  for (let i = 0; i < row.length; i++) mean += row[i] / row.length;
  for (let i = 0; i < row.length; i++) squares += (row[i] - mean) * (row[i] - mean);
  return { mean, scale: 1 / Math.sqrt(squares / row.length + epsilon) };
}

/** The pattern, as [head, query, key]. @param {Transformer} model @param {Rows} qkv */
function attend({ heads, width }, qkv) {
  const [size, length] = [width / heads, qkv.length / width / 3];
  const pattern = new Float64Array(heads * length * length);
  for (let head = 0; head < heads; head++) {
    for (let query = 0; query < length; query++) {
      const [start, q] = [(head * length + query) * length, 3 * query * width + head * size];
      const row = pattern.subarray(start, start + query + 1);
      for (let key = 0; key <= query; key++) {
        row[key] = dot(qkv, q, qkv, (3 * key + 1) * width + head * size, size) / Math.sqrt(size);
      }
      row.set(softmax(row));
    }
  }
  return pattern;
}

/** @param {Transformer} model @param {Rows} pattern @param {Rows} qkv */
function mix({ heads, width }, pattern, qkv) {
  const [size, length, z] = [width / heads, qkv.length / width / 3, new Float64Array(qkv.length / 3)];
  for (let head = 0; head < heads; head++) {
    for (let query = 0; query < length; query++) {
      for (let key = 0; key <= query; key++) {
        const weight = pattern[(head * length + query) * length + key];
        addScaled(z, query * width + head * size, qkv, (3 * key + 2) * width + head * size, size, weight);
      }
    }
  }
  return z;
}

/** @param {Rows} x */
function gelu(x) {
  const y = new Float64Array(x.length);
  for (let i = 0; i < x.length; i++) y[i] = x[i] * geluGate(x[i]);
  return y;
}

/** (1 + tanh u) / 2, by way of the faster exponential. @param {number} x */
export function geluGate(x) {
  return 1 / (1 + Math.exp(-Math.sqrt(8 / Math.PI) * (x + 0.044715 * x * x * x)));
}

export const FORWARD = [
  ...[transformerOf, forward, throughBlocks, unembed, linear, layerNorm, moments],
  ...[attend, mix, gelu, geluGate],
];
