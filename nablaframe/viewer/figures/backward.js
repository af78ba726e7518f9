/** The gradient back through blocks, which opening up a latent needs. */

import { addScaled, dot, multiply, plus } from "./algebra.js";
import { geluGate, moments } from "./forward.js";

/**
 * From the gradient by what leaves block `stop - 1` to that by what enters block `first`.
 * @param {Transformer} model @param {Pass} pass @param {Rows} gradient @param {number} first @param {number} stop
 */
export function backward(model, { seen, kept }, gradient, first, stop) {
  for (let block = stop - 1; block >= first; block--) {
    /** @param {string} name */
    const value = (name) => seen[`blocks.${block}.${name}`];
    /** No gradient passes where an edit dropped the value. @type {HookFunction} */
    const at = (name, slope) => {
      const keeps = kept[`blocks.${block}.${name}`];
      return keeps ? slope.map((each, i) => each * keeps[i]) : slope;
    };
    const h = `h.${block}`;
    gradient = at("hook_resid_post", gradient);
    const post = at("mlp.hook_post", linearSlope(model, `${h}.mlp.c_proj`, at("hook_mlp_out", gradient)));
    const read = linearSlope(model, `${h}.mlp.c_fc`, geluSlope(value("mlp.hook_pre"), post));
    gradient = plus(gradient, normSlope(model, `${h}.ln_2`, value("hook_resid_mid"), read));
    const z = at("attn.hook_z", linearSlope(model, `${h}.attn.c_proj`, at("hook_attn_out", gradient)));
    const qkv = attentionSlope(model, value("attn.hook_qkv"), value("attn.hook_pattern"), z);
    const attended = linearSlope(model, `${h}.attn.c_attn`, qkv);
    gradient = plus(gradient, normSlope(model, `${h}.ln_1`, value("hook_resid_pre"), attended));
  }
  return gradient;
}

/** @param {Transformer} model @param {string} layer @param {Rows} slope */
function linearSlope({ weights }, layer, slope) {
  return multiply(slope, weights[`${layer}.weight`], weights[`${layer}.bias`].length);
}

/** @param {Rows} pre @param {Rows} slope */
function geluSlope(pre, slope) {
  return pre.map((x, i) => {
    const gate = geluGate(x);
    return slope[i] * gate * (1 + x * (1 - gate) * Math.sqrt(8 / Math.PI) * (1 + 3 * 0.044715 * x * x));
  });
}

/** @param {Transformer} model @param {string} layer @param {Rows} x @param {Rows} slope */
function normSlope({ weights, width, epsilon }, layer, x, slope) {
  const result = new Float64Array(x.length);
  for (let start = 0; start < x.length; start += width) {
    const row = x.slice(start, start + width);
    const { mean, scale } = moments(row, epsilon);
    const normal = row.map((each) => (each - mean) * scale);
    const gained = weights[`${layer}.weight`].map((gain, i) => gain * slope[start + i]);
    const [level, along] = [moments(gained, epsilon).mean, dot(gained, 0, normal, 0, width) / width];
    for (let i = 0; i < width; i++) result[start + i] = scale * (gained[i] - level - normal[i] * along);
  }
  return result;
}

/** @param {Transformer} model @param {Rows} qkv @param {Rows} pattern @param {Rows} slope By z. */
function attentionSlope({ heads, width }, qkv, pattern, slope) {
  const [size, length, result] = [width / heads, slope.length / width, new Float64Array(qkv.length)];
  for (let head = 0; head < heads; head++) {
    /** @param {number} position @param {number} part 0 for queries, 1 for keys, 2 for values. */
    const place = (position, part) => (3 * position + part) * width + head * size;
    for (let query = 0; query < length; query++) {
      const [z, start] = [query * width + head * size, (head * length + query) * length];
      const row = pattern.slice(start, start + query + 1);
      const byWeight = row.map((_, key) => dot(slope, z, qkv, place(key, 2), size));
      const level = dot(row, 0, byWeight, 0, row.length);
      row.forEach((weight, key) => {
        const byScore = (weight * (byWeight[key] - level)) / Math.sqrt(size);
        addScaled(result, place(key, 2), slope, z, size, weight);
        addScaled(result, place(query, 0), qkv, place(key, 1), size, byScore);
        addScaled(result, place(key, 1), qkv, place(query, 0), size, byScore);
      });
    }
  }
  return result;
}

export const BACKWARD = [backward, linearSlope, geluSlope, normSlope, attentionSlope];
