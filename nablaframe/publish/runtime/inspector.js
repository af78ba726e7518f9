/** The panel that leads from any number, claim or mark to the bytes behind it. */

import { all, button, html } from "./dom.js";
import { embeddedName, manifestEntry, resolveRef } from "./evidence.js";
import { fullText } from "./format.js";
import { describe, evaluate, truthy, worked } from "./formula.js";
import { formulaOf, PROSE } from "./prose.js";
import { aboutFile, code, downloadEmbedded, facts } from "./provenance.js";
import { parseRef, splitRefs } from "./refs.js";

const MOST_LISTED = 100;
const INSPECTABLE = `${PROSE}, :is(td, span)[data-mark][data-ev]`;

/**
 * @typedef {object} Subject
 * @property {string} heading
 * @property {string | undefined} ev
 * @property {Json} [formula]
 * @property {string[][]} [lines]
 * @property {boolean} [isClaim]
 * @property {string} [warning]
 */

const inspector = html("dialog", { class: "nf-inspector", "aria-label": "Where this comes from", tabindex: -1 });
/** @type {HTMLElement | SVGElement | undefined} */
let opener;
let openings = 0;

function closeInspector() {
  openings++;
  if (inspector.contains(document.activeElement)) opener?.focus({ preventScroll: true });
  opener?.classList.remove("nf-inspected");
  opener = undefined;
  inspector.open = false;
}

/** @param {Subject} subject @param {string[]} refs */
async function aboutValues({ formula, lines = [], isClaim }, refs) {
  const results = await Promise.allSettled(refs.map(resolveRef));
  const texts = results.map((result) =>
    result.status === "fulfilled" ? fullText(result.value, 100) : result.reason.message,
  );
  const shown = lines.map(([name, text]) => /** @type {[string, string]} */ ([name, text]));
  if (refs.length === 1 && formula === undefined) {
    return facts([
      ...shown,
      ["Full value", code(texts[0])],
      ["Pointer", code(parseRef(refs[0]).pointer || "(the whole file)")],
    ]);
  }
  const names = refs.map((_, i) => (refs.length <= 26 ? String.fromCharCode(97 + i) : `x${i + 1}`));
  const inputs = refs.slice(0, MOST_LISTED).map((ref, i) => {
    const { file, pointer } = parseRef(ref);
    return html(
      "li",
      {},
      code(formula === undefined ? texts[i] : `${names[i]} = ${texts[i]}`),
      html("small", {}, `${file}#${pointer}`),
    );
  });
  const more = refs.length > MOST_LISTED ? `…and ${refs.length - MOST_LISTED} more` : "";
  const values = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const isWhole = formula !== undefined && values.length === refs.length;
  const outcome = isWhole ? evaluate(formula, values) : undefined;
  const verdict = truthy(outcome)
    ? html("span", { class: "nf-good" }, "✓ It holds.")
    : html("span", { class: "nf-bad" }, "✗ It does not hold.");
  return facts([
    ...shown,
    isWhole && (isClaim ? ["Verdict", verdict] : ["Full value", code(fullText(outcome))]),
    formula !== undefined && [isClaim ? "Condition" : "Formula", code(describe(formula, names).slice(0, 1000))],
    isWhole && ["With values", code(worked(formula, values).slice(0, 1000))],
    [formula === undefined ? "Values" : "Inputs", html("ul", {}, ...inputs), more],
  ]);
}

/** One file is described at once; of several, each when it is unfolded. @param {string[]} refs */
async function aboutFiles(refs) {
  const named = refs.map(parseRef).map(({ file, keys }) => ({ file, tensor: manifestEntry(file)?.tensors && keys[0] }));
  const files = [...new Map(named.map((part) => [embeddedName(part.file, part.tensor), part]))];
  if (files.length === 1) return [await aboutFile(files[0][1].file, files[0][1].tensor)];
  return files.slice(0, MOST_LISTED).map(([name, { file, tensor }]) => {
    const details = html("details", {}, html("summary", {}, name));
    details.addEventListener("toggle", async () => details.append(await aboutFile(file, tensor)), { once: true });
    return details;
  });
}

/** @param {Subject} subject @param {HTMLElement | SVGElement} from @param {DOMRect} box @param {boolean} takeFocus */
async function inspect(subject, from, box, takeFocus) {
  const opening = ++openings;
  const refs = splitRefs(subject.ev);
  const unreadable = (/** @type {Error} */ error) => html("p", { class: "nf-bad" }, error.message);
  const [values, files] = await Promise.all([aboutValues(subject, refs).catch(unreadable), aboutFiles(refs)]);
  if (opening !== openings) return;
  const close = button("×", closeInspector, { class: "nf-close", "aria-label": "Close" });
  const warning = subject.warning ? html("p", { class: "nf-bad" }, `✗ ${subject.warning}`) : "";
  const heading = html("div", { class: "nf-subject" }, html("strong", {}, subject.heading), close);
  inspector.replaceChildren(heading, warning, values, html("hr"), ...files);
  opener?.classList.remove("nf-inspected");
  opener = from;
  opener.classList.add("nf-inspected");
  // It keeps clear of what it describes.
  const { top, bottom, left, right } = box;
  inspector.classList.toggle("nf-above", top + bottom > innerHeight);
  inspector.classList.toggle("nf-left", left + right > innerWidth && right > innerWidth - 460);
  inspector.open = true;
  inspector.scrollTop = 0;
  if (takeFocus) inspector.focus({ preventScroll: true });
}

/** @param {HTMLElement} element @param {boolean} takeFocus */
export function inspectElement(element, takeFocus) {
  const { ev, claim, differs } = element.dataset;
  const subject = { heading: element.textContent ?? "", ev, formula: formulaOf(element), warning: differs };
  inspect({ ...subject, isClaim: claim !== undefined }, element, element.getBoundingClientRect(), takeFocus);
}

/** @param {About} about @param {SVGElement} panel @param {DOMRect} box */
export function inspectMark({ title, lines, ev, formula }, panel, box) {
  inspect({ heading: title || "This mark", lines, ev, formula }, panel, box, true);
}

/** @param {Event} event */
function inspectableAt({ target }) {
  return /** @type {HTMLElement | null} */ (target instanceof Element ? target.closest(INSPECTABLE) : null);
}

/** Makes the page's numbers and claims answer to a click or to focus, and its download links work. */
export function offerInspection() {
  document.body.append(inspector);
  for (const element of all(PROSE)) if (!element.closest("a, button, summary")) element.tabIndex = 0;
  for (const link of all("[data-download]")) {
    link.hidden = false;
    if (link instanceof HTMLAnchorElement) link.href = "#";
  }
  document.addEventListener("click", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const download = /** @type {HTMLElement | null} */ (target.closest("[data-download]"));
    const element = inspectableAt(event);
    if (download) {
      event.preventDefault();
      downloadEmbedded(download.dataset.download ?? "", download.dataset.tensor);
    } else if (element && !target.closest("a")) {
      if (getSelection()?.isCollapsed) inspectElement(element, false);
    } else if (!event.defaultPrevented && target.isConnected && !target.closest(".nf-inspector, #nf-status")) {
      closeInspector();
    }
  });
  document.addEventListener("focusin", ({ target, relatedTarget }) => {
    if (!(target instanceof HTMLElement) || inspector.contains(target)) return;
    if (relatedTarget instanceof Node && inspector.contains(relatedTarget) && target === opener) return;
    if (!target.matches(PROSE)) closeInspector();
    else if (target.matches(":focus-visible")) inspectElement(target, false);
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Escape") closeInspector();
    else if (key === "Enter" && target instanceof HTMLElement && target.matches(PROSE)) inspectElement(target, true);
  });
}
