/** One run beside its twin: a window, the prediction and one view, read from the trace or computed in this browser. */

import { attentionView } from "./attention.js";
import { liveEdges, publishedEdges } from "./edges.js";
import { Engine } from "./engine.js";
import { Fields } from "./forms.js";
import { button, computed, html } from "./kit.js";
import { attributionView, lensesView, predictionView } from "./logits.js";
import { chip, columnsIn, framed, gateBadge, note, strip, tensorFrom } from "./parts.js";
import { settingsOf } from "./settings.js";
import { latentsView, neuronsView, openedView } from "./units.js";

/** @type {Role[]} */
const ROLES = ["trained", "twin"];
const TITLES = { trained: "Trained model", twin: "Untrained twin" };
/** @type {Record<string, (side: Side) => Promise<(Node | string)[]>>} */
const VIEWS = {
  attention: attentionView,
  lenses: lensesView,
  attribution: attributionView,
  neurons: neuronsView,
  latents: latentsView,
  opened: openedView,
  edges: async (side) => [side.settings.edit === "recorded" ? publishedEdges(side) : await liveEdges(side)],
};

/** Loads what this state needs of one model, and runs it. @param {View} view @param {RunFacts} about @param {Settings} settings @param {Role} role */
async function explore(view, about, settings, role) {
  const engine = Engine.of(view);
  const needsSaes = settings.edit === "swap" || ["latents", "opened", "edges"].includes(view.state.view);
  const saes = needsSaes ? about.saes.map((sae) => engine.sae(view, role, sae)) : [];
  await Promise.all([engine.weights(view, role), engine.tools(view, role, "tools"), ...saes]);
  return engine.ask("explore", role, { settings, about, opens: view.state.view === "opened" });
}

/** @param {View} view @param {Role} role @param {Json} [result] A live pass. @returns {Pick<Side, "read" | "unedited" | "tool">} */
function readersOf(view, role, result) {
  /** @param {string} source */
  const stored = (source) => async (/** @type {string} */ name) =>
    tensorFrom(await view.load(source, { role, name }), name);
  /** @param {Json} tensors */
  const live = (tensors) => tensors && (async (/** @type {string} */ name) => ({ data: tensors[name] }));
  return { read: live(result?.found) ?? stored("trace"), unedited: live(result?.unedited), tool: stored("tools") };
}

/** @param {RunFacts} about @param {Settings} settings */
function plantedLine(about, { isPlanted, planted, position, window }) {
  if (!isPlanted) return note("This window is your own, so its planted variables are not known.");
  const known = Object.entries(planted).filter(([, values]) => values[position] >= 0);
  const values = known.flatMap(([name, values]) => [` · ${name} = `, chip(String(values[position]))]);
  return note(`At position ${position}: the next token is `, chip(about.tokens[window[position + 1]]), ...values);
}

/** @param {RunFacts} about @param {Settings} settings @param {Json[]} results */
function liveFooter(about, settings, results) {
  const save = () => {
    const size = about.tokens.length;
    /** @param {number} i */
    const rows = (i) => settings.tokens.map((_, at) => [...results[i].found.logits.slice(at * size, (at + 1) * size)]);
    const logits = Object.fromEntries(ROLES.map((role, i) => [role, rows(i)]));
    const { window, planted, isPlanted, problems, ...asked } = settings;
    const text = JSON.stringify({ computed: "in a browser", task: about.task, settings: asked, logits });
    html("a", { href: `data:application/json,${encodeURIComponent(text)}`, download: "logits.json" }).click();
  };
  const quickest = Math.min(...results.map((result) => result.milliseconds));
  const took = computed("milliseconds", quickest, ".0f");
  return note("One forward pass took ", took, " ms. ", button("Save the logits", save, { "data-focus": "save" }));
}

Nablaframe.figure(async (view) => {
  /** @type {RunFacts} */
  const about = view.data.about[0].value;
  const [{ canvas, state }, settings] = [view, settingsOf(about, view.state)];
  const [fields, isLive] = [new Fields(view, about, settings), state.edit !== "recorded"];
  canvas.append(fields.window(), fields.edit());
  if (settings.problems.length) {
    return canvas.append(...settings.problems.map((text) => html("p", { class: "nf-failure", role: "alert" }, text)));
  }

  const results = isLive ? await Promise.all(ROLES.map((role) => explore(view, about, settings, role))) : [];
  const columns = columnsIn(view.width);
  /** @type {Side[]} */
  const sides = ROLES.map((role, i) => ({
    ...{ role, width: columns.inside, about, settings, view },
    ...readersOf(view, role, results[i]),
  }));
  /** @param {(side: Side) => Promise<(Node | string)[]>} draw */
  const both = async (draw, live = isLive) =>
    columns.of(
      ...(await Promise.all(sides.map(async (side) => framed(TITLES[side.role], live, ...(await draw(side)))))),
    );
  const [predictions, shown] = await Promise.all([both(predictionView), both(VIEWS[state.view])]);
  const isEdited = isLive && state.edit !== "none";
  canvas.append(
    isEdited ? note(view.label(`about.${state.edit}`)) : "",
    strip(about, settings.tokens, settings.position, (position) => fields.change({ position: String(position) })),
    plantedLine(about, settings),
    predictions,
    gateBadge(view, isEdited ? state.edit : "prediction"),
    html("p", { class: "nv-view" }, html("strong", {}, view.label(state.view)), " ", view.label(`about.${state.view}`)),
    fields.ofView(),
    shown,
    isLive && state.view === "edges" ? await both(async (side) => [publishedEdges(side)], false) : "",
    gateBadge(view, state.view),
    isLive ? liveFooter(about, settings, results) : "",
  );
});
