/** A run's accuracy through training, and what the checkpoint under the scrubber did with one window. */

import { attentionRows, patternsOf } from "./attention.js";
import { html } from "./kit.js";
import { guessLine } from "./logits.js";
import { chip, framed, gateBadge, likeliest, note, published, tensorFrom } from "./parts.js";
import { isText, spelled } from "./settings.js";

Nablaframe.figure(async (view) => {
  /** @type {RunFacts} */
  const about = view.data.about[0].value;
  const [{ window, position }, step] = [about.examples[0], Number(view.state.step)];
  /** @param {string} name */
  const read = async (name) => tensorFrom(await view.load("trace", { step, name }), name);
  const [patterns, probabilities] = await Promise.all([patternsOf(about, read), read("probabilities")]);
  const logged = view.data.log.find(({ value }) => value.step === step && Number.isFinite(value.loss));
  const loss = logged ? [" The training loss is ", published(logged.value.loss, `${logged.ref}/loss`, ".3g"), "."] : [];
  view.chart();
  const frame = framed(
    `Step ${view.state.step}`,
    false,
    isText(about) ? html("p", {}, html("q", {}, spelled(about, window.slice(0, position + 1)))) : "",
    note(`At position ${position} the next token is `, chip(about.tokens[window[position + 1]]), ".", ...loss),
    guessLine("Predicts", likeliest(about, probabilities, 0, "")),
    attentionRows(about, patterns, window.slice(0, -1), position, view.width - 22),
  );
  view.canvas.append(html("div", { class: "nv-pair" }, frame), gateBadge(view, "timeline"));
});
