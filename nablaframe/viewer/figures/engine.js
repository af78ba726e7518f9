/** The worker that runs the models, and the page's line to it. A model is loaded, and hashed, when first asked for. */

import { ALGEBRA, ranked, rowOf, softmax, transpose } from "./algebra.js";
import { BACKWARD } from "./backward.js";
import { EDITS, editsOf, pcg64, randomRemoval, runWith, weakRemoval } from "./edits.js";
import { FORWARD, transformerOf } from "./forward.js";
import { worker } from "./kit.js";
import { openedUp, READINGS, readingsOf } from "./readings.js";

/** Runs in the worker. Each message names a job, and the model that it is for. */
function engineJobs() {
  /** @type {Record<string, Equipment>} */
  const held = {};
  /** @type {ReturnType<typeof pcg64>[]} */
  let streams = [];
  /** @param {Record<string, ArrayLike<number>>} tensors */
  const widened = (tensors) => Object.fromEntries(Object.entries(tensors).map(([k, v]) => [k, new Float64Array(v)]));

  /** @type {Record<string, (equipment: Equipment, message: Json) => Json>} */
  const jobs = {
    weights(equipment, { config, tensors }) {
      equipment.model = transformerOf(config, widened(tensors));
    },
    tools(equipment, { tensors }) {
      equipment.tools = widened(tensors);
    },
    sae({ saes }, { block, k, tensors }) {
      const { W_enc, b_enc, W_dec } = widened(tensors);
      saes[block] = { k, W_enc: transpose(W_enc, b_enc.length), b_enc, W_dec };
    },
    explore(equipment, { settings, about, opens }) {
      const started = performance.now();
      const clean = runWith(equipment.model, settings.tokens);
      const milliseconds = performance.now() - started;
      const edits = editsOf(equipment, settings, about, clean);
      const seen = edits.length ? runWith(equipment.model, settings.tokens, edits) : clean;
      return {
        milliseconds,
        found: { ...readingsOf(equipment, seen, settings), ...(opens && openedUp(equipment, seen, edits, settings)) },
        unedited: edits.length ? readingsOf(equipment, clean, settings) : null,
      };
    },
    /** The likeliest token after each window. */
    answers({ model }, { windows }) {
      return windows.map((/** @type {number[]} */ tokens) => {
        const { logits } = runWith(model, tokens);
        return ranked(rowOf(logits, tokens.length - 1, logits.length / tokens.length))[0];
      });
    },
    /** Summed losses. Random draws go on from the last message, unless this one has a `start`. */
    losses(equipment, { windows, positions, start }) {
      if (start) streams = start.map(pcg64);
      const sums = { base: 0, weak: 0, random: 0 };
      for (const window of windows) {
        const tokens = window.slice(0, -1);
        /** @param {Intervention[]} edits */
        const loss = (edits) => {
          const { logits } = runWith(equipment.model, tokens, edits);
          let sum = 0;
          for (const at of positions)
            sum -= Math.log(softmax(rowOf(logits, at, logits.length / tokens.length))[window[at + 1]]);
          return sum;
        };
        sums.base += loss([]);
        sums.weak += loss(weakRemoval(equipment));
        sums.random += loss(randomRemoval(equipment, streams, tokens.length));
      }
      return sums;
    },
  };
  return (/** @type {Json} */ message) => {
    held[message.name] ??= /** @type {Equipment} */ ({ saes: {} });
    return jobs[message.job](held[message.name], message);
  };
}

export class Engine {
  #call = worker(engineJobs, ...ALGEBRA, ...FORWARD, ...BACKWARD, ...EDITS, ...READINGS);
  /** @type {Map<string, Promise<void>>} */
  #sent = new Map();

  /** A figure's own. @param {View} view @returns {Engine} */
  static of({ memory }) {
    memory.engine ??= new Engine();
    return memory.engine;
  }

  /** @param {string} job @param {string} name The model's. @param {object} message */
  ask(job, name, message) {
    return this.#call({ job, name, ...message });
  }

  /** The GPT-2 folder that the figure loads as `NAME` and `NAME.config`. @param {View} view @param {string} name */
  weights(view, name) {
    return this.#once(`weights ${name}`, async () => {
      const [[config], tensors] = await Promise.all([view.load(`${name}.config`), tensorsIn(view, name)]);
      await this.ask("weights", name, { config: config.value, tensors });
    });
  }

  /** @param {View} view @param {string} name @param {string} source One of the figure's `loads`. */
  tools(view, name, source) {
    return this.#once(`tools ${name}`, async () => {
      await this.ask("tools", name, { tensors: await tensorsIn(view, source, { role: name }) });
    });
  }

  /** @param {View} view @param {Role} role @param {RunFacts["saes"][number]} sae */
  sae(view, role, { block, k }) {
    return this.#once(`sae ${role} ${block}`, async () => {
      await this.ask("sae", role, { block, k, tensors: await tensorsIn(view, "saes", { role, block }) });
    });
  }

  /** @param {string} key @param {() => Promise<void>} send */
  #once(key, send) {
    if (!this.#sent.has(key)) this.#sent.set(key, send());
    return this.#sent.get(key);
  }
}

/** By their names in the file. @param {View} view @param {string} source @param {Record<string, Json>} fields */
async function tensorsIn(view, source, fields = {}) {
  const matches = await view.load(source, fields);
  return Object.fromEntries(matches.map(({ ref, value }) => [ref.replace(/.*#\/(transformer\.)?/, ""), value.data]));
}
