/** The same windows with their query kept and erased, answered by an early checkpoint and by the final model. */

import { Engine } from "./engine.js";
import { button, computed, html } from "./kit.js";
import { chip, columnsIn, framed, note, published, tableOf } from "./parts.js";

const WHEN = ["early", "final"];
const QUERY = ["kept", "erased"];

/** @param {View} view @param {Json} erasure */
function publishedAccuracies(view, { steps }) {
  const rows = WHEN.map((when) => {
    const { value, ref } = /** @type {Match} */ (view.data.timeline.find((row) => row.value.step === steps[when]));
    const cells = ["accuracy", "erased"].map((key) => published(value[key], `${ref}/${key}`, ".0%"));
    return [[`${view.label(when)}, step `, published(value.step, `${ref}/step`, ",")], ...cells];
  });
  return framed("Held-out accuracy", false, tableOf("Published accuracy", ["", "Query kept", "Query erased"], rows));
}

/** [when][query][window] @param {View} view @param {Json} erasure @returns {Promise<number[][][]>} */
function answersOf(view, { windows }) {
  const engine = Engine.of(view);
  /** @param {string} when @param {number[][]} whole */
  const ask = async (when, whole) => {
    await engine.weights(view, when);
    return engine.ask("answers", when, { windows: whole.map((window) => window.slice(0, -1)) });
  };
  view.memory.answers ??= Promise.all(WHEN.map((when) => Promise.all(QUERY.map((query) => ask(when, windows[query])))));
  return view.memory.answers;
}

Nablaframe.figure(async (view) => {
  const [erasure, { tokens }] = [view.data.erasure[0].value, view.data.about[0].value];
  const [columns, known] = [columnsIn(view.width), publishedAccuracies(view, erasure)];
  if (view.state.show !== "live") {
    const start = button("Run both checkpoints here", () => view.set({ show: "live" }));
    return view.canvas.append(columns.of(known, html("div", {}, start, note("This loads their weights."))));
  }

  const answers = await answersOf(view, erasure);
  /** @type {{ kept: number[][], erased: number[][] }} */
  const { kept, erased } = erasure.windows;
  const totals = WHEN.map((when, i) => [
    view.label(when),
    ...QUERY.map((query, j) => {
      const right = kept.filter((window, row) => window.at(-1) === answers[i][j][row]).length;
      return computed(`${when}.${query}`, right / kept.length, ".0%");
    }),
  ]);
  const rows = kept.map((window, row) => {
    const [answer, at] = [window[window.length - 1], erasure.query_at];
    const guesses = answers.flat().map((each) => {
      const isRight = each[row] === answer;
      return html(
        "span",
        { class: isRight ? "nv-right" : "nv-wrong" },
        `${isRight ? "✓" : "✗"}\u00a0${tokens[each[row]]}`,
      );
    });
    const facts = window.slice(0, at).map((token) => tokens[token]);
    const queries = [window[at], erased[row][at]].map((token) => chip(tokens[token]));
    return [facts.join("").replaceAll(";", "; "), ...queries, chip(tokens[answer]), ...guesses];
  });
  const tried = WHEN.flatMap((when) => QUERY.map((query) => `${view.label(when)}, ${query}`));
  const summary = tableOf("Accuracy on the windows below", ["", "Query kept", "Query erased"], totals);
  const list = tableOf("Each window's answers", ["Facts", "Query", "Erased to", "Answer", ...tried], rows);
  view.canvas.append(
    columns.of(known, framed("Accuracy on the windows below", true, summary)),
    html("div", { class: "nv-pair" }, framed("Each window", true, list)),
  );
});
