/** Works the published removal of weak activations out again from a model's weights, in the reader's browser. */

import { Engine } from "./engine.js";
import { button, computed, format, html } from "./kit.js";
import { published, tableOf } from "./parts.js";

const WINDOWS_A_MESSAGE = 8;
// Of millions of activations, a few lie within rounding of their threshold, and fall the other way here.
const [SHARE_APART, NATS_APART] = [1e-3, 1e-5];
const MEASURES = [
  { name: "base", label: "Loss, unedited", path: ["base_loss"] },
  { name: "weak", label: "Change without the weak activations", path: ["weak", "loss"] },
  { name: "random", label: "Change without the same mass at random, first draw", path: ["same_mass", "0", "loss"] },
];

/** @typedef {{ done: number, total: number, means?: Record<string, number>, error?: unknown, isRunning: boolean }} Progress */

/** @param {View} view @param {string} task @param {Progress} progress */
async function recompute(view, task, progress) {
  const engine = Engine.of(view);
  const [[about], [scored], [{ value: positions }]] = await Promise.all([
    view.load(`${task}.about`),
    view.load(`${task}.removal`, { name: "windows" }),
    view.load(`${task}.removal`, { name: "positions" }),
    engine.weights(view, task),
    engine.tools(view, task, `${task}.tools`),
  ]);
  const [{ data, shape }, sums] = [scored.value, { base: 0, weak: 0, random: 0 }];
  progress.total = shape[0];
  let drawn = 0;
  while (progress.isRunning && progress.done < progress.total) {
    const length = Math.min(WINDOWS_A_MESSAGE, progress.total - progress.done);
    const starts = Array.from({ length }, (_, i) => (progress.done + i) * shape[1]);
    const windows = starts.map((start) => data.slice(start, start + shape[1]));
    const start = progress.done ? null : about.value.draws[0];
    const more = await engine.ask("losses", task, { windows, positions: positions.data, start });
    for (const key of /** @type {const} */ (["base", "weak", "random"])) sums[key] += more[key];
    progress.done += length;
    const count = progress.done * positions.data.length;
    progress.means = {
      base: sums.base / count,
      weak: (sums.weak - sums.base) / count,
      random: (sums.random - sums.base) / count,
    };
    if (performance.now() < drawn + 100) continue;
    drawn = performance.now();
    view.redraw();
  }
}

/** One button outlasts the drawings, or a click could fall between two of them. @param {View} view */
function toggleOf(view) {
  const { memory } = view;
  const stop = () => {
    memory.running.isRunning = false;
  };
  const start = async () => {
    /** @type {Progress} */
    const progress = { done: 0, total: 1, isRunning: true };
    memory.running = memory.progress[memory.task] = progress;
    view.redraw();
    progress.error = await recompute(view, memory.task, progress).catch((error) => error);
    memory.running = null;
    view.redraw();
  };
  memory.toggle ??= button("", () => (memory.running ? stop() : start()), { "data-focus": "toggle" });
  memory.toggle.textContent = memory.running ? "Stop" : "Recompute here";
  return memory.toggle;
}

Nablaframe.figure((view) => {
  const { canvas, data, memory, state } = view;
  memory.progress ??= {};
  memory.task = state.task;
  /** @type {Progress | undefined} */
  const progress = memory.progress[state.task];
  if (progress?.error) throw progress.error;
  const { seed } = data.specimens[0].value[state.task];
  const row = data.rows.find(({ value }) => value.task === state.task && value.seed === seed);
  if (!row) throw new Error(`The published removal has no row for ${state.task}, seed ${seed}.`);

  const known = MEASURES.map(({ path }) => path.reduce((value, key) => value[key], row.value));
  const cells = MEASURES.map(({ name, label, path }, i) => [
    label,
    published(known[i], `${row.ref}/${path.join("/")}`, ".4g"),
    progress?.means ? computed(name, progress.means[name], ".4g") : "–",
  ]);
  const headings = [`Seed ${seed}, in nats`, "Published", "In this browser"];
  const status = [];
  if (progress?.means && progress.done === progress.total) {
    const { means } = progress;
    const gaps = MEASURES.map(({ name }, i) => Math.abs(means[name] - known[i]));
    const agrees = gaps.every((gap, i) => gap <= NATS_APART + SHARE_APART * Math.abs(known[i]));
    const verdict = html("strong", { role: "status" }, agrees ? "Reproduced" : "Not reproduced");
    const allowed = `${format(SHARE_APART, ".1%")} of each, plus ${format(NATS_APART, ".0e")}`;
    const widest = computed("apart", Math.max(...gaps), ".1e");
    status.push(verdict, ": the widest gap is ", widest, ` nats. Rounding at the thresholds is allowed ${allowed}.`);
  } else if (progress) {
    const bar = html("progress", { value: progress.done, max: progress.total, "aria-label": "Windows done" });
    status.push(bar, progress.done ? ` ${progress.done} of ${format(progress.total, ",")} windows` : " Loading");
  }
  const action = html("p", {}, toggleOf(view), " ", ...status);
  canvas.append(tableOf("Published and recomputed losses", headings, cells), action);
});
