/** The fields in which a reader changes the window and the edit. Any change leaves the trace for the live model. */

import { button, html } from "./kit.js";
import { canFreeze, namedUnits, RANKS, spelled, upTo, valueName, valuesOf, variablesOf } from "./settings.js";

/** What belongs to one window, and so starts afresh with the next. */
const OF_THE_WINDOW = ["window", "position", "source", "patch_at", "old", "new", "at", "target"];

export class Fields {
  /** @param {View} view @param {RunFacts} about @param {Settings} settings */
  constructor(view, about, settings) {
    this.view = view;
    this.about = about;
    this.settings = settings;
    /** @type {State} */
    this.typed = settings.edit === "recorded" ? {} : view.state;
  }

  /** @param {State} changes */
  change(changes) {
    const { state } = this.view;
    const leftOver = Object.keys(state).filter((name) => name !== "view");
    const fresh = { ...Object.fromEntries(leftOver.map((name) => [name, ""])), edit: "none" };
    this.view.set({ ...(state.edit === "recorded" && fresh), ...changes });
  }

  /** @param {string} name @param {string} label @param {string} value */
  text(name, label, value, size = "nv-long") {
    const attributes = { type: "text", name, "data-focus": name, spellcheck: "false", autocapitalize: "off" };
    const input = html("input", { ...attributes, autocomplete: "off", value: this.typed[name] || value });
    input.addEventListener("change", () => this.change({ [name]: input.value || " " }));
    return html("label", { class: size }, html("span", {}, label), input);
  }

  /**
   * @template T
   * @param {string} name @param {string} label @param {T[]} options @param {T} value @param {(option: T) => string} text
   */
  menu(name, label, options, value, text = String) {
    const items = options.map((option) => html("option", { value: String(option ?? "") }, text(option)));
    const select = html("select", { name, "data-focus": name }, ...items);
    select.value = String(value ?? "");
    select.addEventListener("input", () => this.change({ [name]: select.value }));
    return html("label", {}, html("span", {}, label), select);
  }

  window() {
    const { about, settings } = this;
    /** @param {number} example */
    const open = (example) => {
      const blanks = Object.fromEntries(OF_THE_WINDOW.map((name) => [name, ""]));
      this.change({ ...blanks, example: String(example % about.examples.length) });
    };
    return row(
      this.text("window", "Window (type, then Enter)", spelled(about, settings.tokens)),
      button("Another window", () => open(settings.example + 1), { "data-focus": "another" }),
      settings.isPlanted ? "" : button("Undo my changes", () => open(settings.example), { "data-focus": "another" }),
    );
  }

  edit() {
    const { about, settings: s } = this;
    const blocks = upTo(about.config.layers);
    const source = () => this.text("source", "Source window", spelled(about, s.source));
    /** @type {Record<string, () => HTMLElement[]>} */
    const own = {
      patch: () => [
        source(),
        this.text("patch_at", "Positions", s.patch_at.join(" "), "nv-short"),
        this.menu("patch_block", "After block", blocks, s.patch_block),
      ],
      freeze: () => [source(), this.menu("freeze_block", "Block", blocks, s.freeze_block)],
      head: () => [
        this.menu("head_block", "Block", blocks, s.head_block),
        this.menu("head", "Head", upTo(about.config.heads), s.head),
      ],
      mlp: () => [this.menu("mlp_block", "Block", blocks, s.mlp_block)],
      random: () => [this.menu("draw", "Draw", upTo(about.draws.length), s.draw)],
      swap: () => (s.swap ? this.#swap(s.swap) : []),
    };
    /** @param {number | null} block */
    const frozen = (block) => (block === null ? "no block" : `block ${block}`);
    const freeze = canFreeze(s.edit) ? [this.menu("frozen", "And freeze", [null, ...blocks], s.frozen, frozen)] : [];
    return row(...(own[s.edit]?.() ?? []), ...freeze);
  }

  /** @param {Swap} swap */
  #swap(swap) {
    const [{ about, settings }, values] = [this, valuesOf(this.about, swap.variable)];
    return [
      this.menu("units", "Units", namedUnits(about), swap.units, (units) => units.replace(".", " of block ")),
      this.menu("variable", "Named for", variablesOf(about), swap.variable),
      this.menu("old", "Take out", values, swap.old, (value) => valueName(about, value)),
      this.menu("new", "Put in", values, swap.new, (value) => valueName(about, value)),
      this.menu("at", "At position", upTo(settings.tokens.length), swap.at),
    ];
  }

  /** Those of the view that is shown. */
  ofView() {
    const { about, settings: s, view } = this;
    if (view.state.view === "attribution") {
      const options = [...(s.isPlanted ? [] : [null]), ...upTo(about.tokens.length)];
      return row(this.menu("target", "Token", options, s.target, (t) => (t === null ? "predicted" : about.tokens[t])));
    }
    if (view.state.view !== "opened") return "";
    const blocks = about.saes.slice(1).map(({ block }) => block);
    return row(
      this.menu("opened", "After block", blocks, s.opened),
      this.menu("rank", "Latent, by activation × F1", upTo(RANKS), s.rank, (rank) => `number ${rank + 1}`),
    );
  }
}

/** @param {(HTMLElement | string)[]} fields */
function row(...fields) {
  return fields.length ? html("div", { class: "nf-controls nv-fields" }, ...fields) : "";
}
