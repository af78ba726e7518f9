/** One figure on the page: its evidence, its state, and its redrawing when either the state or the width changes. */

import { fieldLabel, seriesOf } from "./about.js";
import { noteState, writeAddress } from "./address.js";
import { drawChart } from "./chart.js";
import { controlBar } from "./controls.js";
import { all, button, html, own } from "./dom.js";
import { chartCsv, save, standaloneSvg } from "./download.js";
import { keyOf } from "./format.js";
import { groupsIn, groupsOf } from "./groups.js";
import { computed } from "./live.js";
import { matchesOf } from "./rows.js";
import { drawTable } from "./table.js";
import { hideTooltip } from "./tooltip.js";

const UNSEEN_WIDTH = 640; // for a figure inside something folded away

export class PageFigure {
  /** @type {Group[]} */
  #groups = [];
  /** @type {Record<string, Match[]> | undefined} */
  #data;
  #memory = {};
  #drawings = 0;
  #width = 0;
  /** @type {HTMLElement} */
  #canvas = html("div", { class: "nf-canvas" });

  /** @param {HTMLElement} root @param {Map<string, Draw>} scripts */
  constructor(root, scripts) {
    this.root = root;
    /** @type {Spec} */
    this.spec = JSON.parse(root.querySelector(".nf-spec")?.textContent ?? "");
    this.isTable = this.spec.traces[0]?.mark === "table";
    /** @type {State} */
    this.defaults = Object.fromEntries(this.spec.controls.map((control) => [control.name, control.default]));
    this.state = this.defaults;
    this.scripts = scripts;
    this.controls = controlBar(this.spec, (changes) => this.set(changes));
  }

  /** Reads the evidence. If any of it fails its check, the figure says so, and never draws. */
  async load() {
    try {
      const { sources, reads } = this.spec;
      const matches = await Promise.all(sources.map((source) => matchesOf(source, true)));
      const read = Object.entries(reads).map(async ([name, source]) => [name, await matchesOf(source, false)]);
      const data = Object.fromEntries(await Promise.all(read));
      this.#groups = groupsOf(this.spec, matches);
      this.#data = data;
      this.root.append(this.spec.controls.length ? this.controls.element : "", this.#canvas, this.#downloads());
    } catch (error) {
      this.root.append(this.#canvas);
      this.#fail(error);
    }
  }

  /** Takes the state that an address asks for. What the figure doesn't offer stays at its default. @param {State} wanted */
  open(wanted) {
    const offered = Object.entries(wanted).filter(([name, option]) => {
      const control = this.spec.controls.find((candidate) => candidate.name === name);
      return control ? control.options.includes(option) : this.isTable || this.spec.script;
    });
    this.#enter({ ...this.defaults, ...Object.fromEntries(offered) });
  }

  /** @param {State} changes */
  set(changes) {
    this.#enter({ ...this.state, ...changes });
    writeAddress();
    this.draw();
  }

  /** @param {State} state */
  #enter(state) {
    this.state = state;
    const departures = Object.entries(state).filter(([name, option]) => option !== (this.defaults[name] ?? ""));
    noteState(this.spec.id, Object.fromEntries(departures));
  }

  /** Redraws if the width has changed. */
  fit() {
    if (this.#width && this.root.clientWidth && this.root.clientWidth !== this.#width) this.draw();
  }

  /** A chart is on the screen when this returns. A script that awaits something keeps its last drawing until then. */
  async draw(width = this.root.clientWidth || UNSEEN_WIDTH) {
    if (!this.#data) return;
    const drawing = ++this.#drawings;
    this.#width = width;
    this.controls.show(this.state);
    const view = this.#view(this.#data);
    try {
      const pending = this.#drawer()(view);
      if (pending instanceof Promise) {
        this.root.ariaBusy = "true";
        await pending;
      }
      if (drawing !== this.#drawings) return;
      this.#show(view.canvas);
      delete this.root.dataset.failed;
      const options = this.spec.controls.map(({ name }) => [name, view.state[name]]);
      this.root.dataset.drawn = String(new URLSearchParams(options));
    } catch (error) {
      if (drawing === this.#drawings) this.#fail(error);
    }
  }

  /** @returns {Draw} */
  #drawer() {
    const { script } = this.spec;
    if (!script) return (view) => void (this.isTable ? drawTable(this.spec, view) : view.chart());
    const draw = this.scripts.get(script);
    if (!draw) throw new Error(`figures/${script} did not run as far as Nablaframe.figure(…).`);
    return draw;
  }

  /** @param {Record<string, Match[]>} data @returns {View} */
  #view(data) {
    const { spec, state } = this;
    /** @type {View} */
    const view = {
      canvas: html("div", { class: "nf-canvas" }),
      width: this.#width,
      state,
      data,
      groups: groupsIn(spec, this.#groups, state),
      memory: this.#memory,
      series: (key) => seriesOf(spec, key),
      label: (key) => fieldLabel(spec, key),
      computed: (name, value) => computed(name, value, own(spec.formats, name)),
      async load(name, fields = {}) {
        const source = own(spec.loads, name);
        if (!source) throw new Error(`The figure's \`loads\` has no “${name}”.`);
        /** @param {{ fields: Record<string, Json> }} part */
        const fits = (part) =>
          Object.keys(fields).every((key) => !(key in part.fields) || keyOf(part.fields[key]) === keyOf(fields[key]));
        return (await matchesOf({ ...source, parts: source.parts.filter(fits) }, false)).filter(fits);
      },
      set: (changes) => this.set(changes),
      redraw: () => void this.draw(),
      chart: () => drawChart(spec, view, this.#groups),
    };
    return view;
  }

  /** Focus passes to the new element with the same `data-focus`. @param {HTMLElement} canvas */
  #show(canvas) {
    const active = /** @type {HTMLElement | null} */ (document.activeElement);
    const focus = this.#canvas.contains(active) ? active?.dataset.focus : undefined;
    const scrolled = all(".nf-scroll", this.#canvas).map((box) => box.scrollLeft);
    if (this.#canvas.querySelector(".nf-halo")) hideTooltip();
    this.#canvas.replaceWith(canvas);
    this.#canvas = canvas;
    this.root.ariaBusy = null;
    for (const [i, box] of all(".nf-scroll", canvas).entries()) if (scrolled[i]) box.scrollLeft = scrolled[i];
    if (focus) all(`[data-focus="${CSS.escape(focus)}"]`, canvas)[0]?.focus({ preventScroll: true });
  }

  /** @param {unknown} error */
  #fail(error) {
    const reason = error instanceof Error ? error.message : String(error);
    const notice = html("p", { class: "nf-failure", role: "alert" }, `This figure is not drawn: ${reason}`);
    this.#show(html("div", { class: "nf-canvas" }, notice));
    delete this.root.dataset.drawn;
    this.root.dataset.failed = reason;
  }

  #downloads() {
    const { id, traces, controls } = this.spec;
    const picture = () => {
      const title = this.root.closest("figure")?.querySelector("figcaption")?.textContent ?? "";
      const choices = controls.map((c) => `${c.label}: ${c.labels[c.options.indexOf(this.state[c.name])]}`);
      save(
        `${id}.svg`,
        standaloneSvg(this.#canvas, [title.replace(/\s+/g, " "), choices.join(" · ")]),
        "image/svg+xml",
      );
    };
    const data = () => save(`${id}.csv`, chartCsv(this.spec, this.#groups), "text/csv");
    return html(
      "div",
      { class: "nf-downloads" },
      this.isTable ? "" : button("SVG", picture, { "aria-label": "Download as SVG" }),
      traces.length ? button("CSV", data, { "aria-label": "Download as CSV" }) : "",
    );
  }
}
