/** What a page computes for itself, and how it is kept from looking like what was published. */

import { html } from "./dom.js";
import { format } from "./format.js";

/** @param {string} name @param {number} value @param {string} spec A format. */
export function computed(name, value, spec = "") {
  const marks = { "data-computed": name, "data-value": String(value), title: "Computed in this browser" };
  return html("span", { class: "nf-live", ...marks }, format(value, spec));
}

/** The same numbers from 0 to 1 for the same seed (Mulberry32). @param {number} seed */
export function random(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

/**
 * Runs code off the page's thread. `setUp` is sent as text, so of what is around it, it can use only `helpers`.
 * @param {() => (message: Json) => Json} setUp Runs once in the worker, and gives the function that answers.
 * @param {Function[]} helpers Named functions and classes, which are sent with it.
 * @returns {(message: Json) => Promise<Json>}
 */
export function worker(setUp, ...helpers) {
  const code = `"use strict";
    ${helpers.join("\n")}
    const answer = (${setUp})();
    onmessage = async ({ data, ports: [port] }) => {
      try { port.postMessage({ result: await answer(data) }); }
      catch (error) { port.postMessage({ error: String(error?.message ?? error) }); }
    };`;
  const thread = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
  const crashed = new Promise((_, reject) => {
    thread.onerror = (event) => reject(new Error(event.message));
  });
  return async (message) => {
    const { port1, port2 } = new MessageChannel();
    thread.postMessage(message, [port2]);
    const reply = new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
    });
    const { result, error } = await Promise.race([reply, crashed]).finally(() => port1.close());
    if (error !== undefined) throw new Error(error);
    return result;
  };
}
