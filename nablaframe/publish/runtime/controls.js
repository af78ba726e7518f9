/** A figure's controls. They are native elements, built once, so that focus and dragging outlast a redraw. */

import { button, html } from "./dom.js";

const PLAY_SECONDS = 8;

/** @typedef {{ element: HTMLElement, show(option: string): void }} Widget */
/** @typedef {(control: Control, choose: (option: string) => void, id: string) => Widget} WidgetMaker */

/** @type {WidgetMaker} */
function radioWidget({ name, label, options, labels }, choose, id) {
  const inputs = options.map((value) => html("input", { type: "radio", name: `${id}/${name}`, value }));
  const choices = inputs.map((input, i) => html("label", {}, input, html("span", {}, labels[i])));
  const row = html("div", { class: "nf-choices" }, ...choices);
  const element = html("fieldset", { "data-control": name }, html("legend", {}, label), row);
  element.addEventListener("input", (event) => choose(/** @type {HTMLInputElement} */ (event.target).value));
  return {
    element,
    show(option) {
      inputs[options.indexOf(option)].checked = true;
    },
  };
}

/** @type {WidgetMaker} */
function selectWidget({ name, label, options, labels }, choose) {
  const select = html("select", {}, ...options.map((value, i) => html("option", { value }, labels[i])));
  select.addEventListener("input", () => choose(select.value));
  return {
    element: html("label", { "data-control": name }, html("span", {}, label), select),
    show(option) {
      select.value = option;
    },
  };
}

/** @param {HTMLInputElement} slider @param {number} count @param {(index: number) => void} moveTo */
function playButton(slider, count, moveTo) {
  const stride = Math.ceil(count / (PLAY_SECONDS * 30));
  let timer = 0;
  const stop = () => {
    clearInterval(timer);
    timer = 0;
    toggle.textContent = "Play";
  };
  const advance = () => {
    moveTo(Math.min(slider.valueAsNumber + stride, count - 1));
    if (slider.valueAsNumber === count - 1) stop();
  };
  const toggle = button(
    "Play",
    () => {
      if (timer) return stop();
      if (slider.valueAsNumber === count - 1) moveTo(0);
      timer = setInterval(advance, Math.min(600, (1000 * PLAY_SECONDS * stride) / count));
      toggle.textContent = "Pause";
    },
    { class: "nf-play" },
  );
  slider.addEventListener("input", stop);
  return toggle;
}

/** @type {WidgetMaker} */
function sliderWidget({ name, label, options, labels, play }, choose) {
  const slider = html("input", { type: "range", min: 0, max: options.length - 1, "aria-label": label });
  const longest = labels.reduce((most, text) => Math.max(most, text.length), 0);
  const output = html("output", { style: `min-width:${longest}ch`, "aria-live": "off" });
  slider.addEventListener("input", () => choose(options[slider.valueAsNumber]));
  const control = html("label", { "data-control": name }, html("span", {}, label), slider, output);
  const player = play ? playButton(slider, options.length, (index) => choose(options[index])) : "";
  return {
    element: html("div", { class: "nf-slider" }, control, player),
    show(option) {
      slider.valueAsNumber = options.indexOf(option);
      output.value = slider.ariaValueText = labels[slider.valueAsNumber];
    },
  };
}

/** @type {WidgetMaker} */
function buttonWidget({ name, label, options }, choose) {
  let index = 0;
  return {
    element: html(
      "div",
      { "data-control": name },
      button(label, () => choose(options[(index + 1) % options.length])),
    ),
    show(option) {
      index = options.indexOf(option);
    },
  };
}

const WIDGETS = { radio: radioWidget, select: selectWidget, slider: sliderWidget, button: buttonWidget };

/** @param {Spec} spec @param {(changes: State) => void} set */
export function controlBar({ id, controls }, set) {
  const widgets = controls.map((control) =>
    WIDGETS[control.kind](control, (option) => set({ [control.name]: option }), id),
  );
  return {
    element: html("div", { class: "nf-controls" }, ...widgets.map((widget) => widget.element)),
    /** @param {State} state */
    show(state) {
      for (const [i, widget] of widgets.entries()) widget.show(state[controls[i].name]);
    },
  };
}
