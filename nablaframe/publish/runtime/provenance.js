/** What the inspector says of one file: its hash as this browser computed it, its tag and bars, and what made it. */

import { button, html } from "./dom.js";
import { save } from "./download.js";
import {
  canHash,
  embeddedName,
  embeddedNames,
  failures,
  hashes,
  manifestEntry,
  readBytes,
  readData,
} from "./evidence.js";
import { format, fullText } from "./format.js";

/** @typedef {[string, ...(Node | string)[]]} Fact A term, and what is said of it. */

/** @param {(Fact | false | null | undefined | "" | 0)[]} entries Those that are not facts are left out. */
export function facts(entries) {
  const rows = entries.flatMap((fact) => (fact ? [html("dt", {}, fact[0]), html("dd", {}, ...fact.slice(1))] : []));
  return html("dl", {}, ...rows);
}

/** @param {string} text */
export function code(text) {
  return html("code", {}, text);
}

/** @param {string} summary @param {string} text */
function folded(summary, text) {
  return html("details", {}, html("summary", {}, summary), html("pre", { tabindex: 0 }, text));
}

/** @param {string} file @param {string | undefined} [tensor] */
export async function downloadEmbedded(file, tensor) {
  const name = file.slice(file.lastIndexOf("/") + 1);
  save(tensor === undefined ? name : `${name}.${tensor}.bin`, await readBytes(file, tensor));
}

/** @param {string} name */
function hashVerdict(name) {
  if (failures.has(name)) return html("span", { class: "nf-bad" }, `✗ ${failures.get(name)}`);
  if (!canHash) return html("span", {}, "From the manifest. This browser offers no hashing here.");
  return html("span", { class: "nf-good" }, "✓ Computed in this browser; it matches the manifest.");
}

/** @param {Json[]} log @param {string} kind @param {(entry: Json) => boolean} test */
function logged(log, kind, test) {
  const entries = log.filter((entry) => entry.kind === kind && test(entry));
  return entries.sort((a, b) => a.depth - b.depth || a.date.localeCompare(b.date));
}

/** @param {string} name @param {Json[]} log @returns {Promise<Fact>} */
async function barFact(name, log) {
  const isAbout = (/** @type {Json} */ entry) => entry.subject === name;
  const [registration] = logged(log, "bar", isAbout);
  const standing = new Map(logged(log, "outcome", isAbout).map((outcome) => [outcome.case, outcome]));
  const verdicts = [...standing.values(), ...logged(log, "ruling", isAbout)].map(
    ({ passed, by, text, case: which }) => {
      const verdict = passed === null ? "Noted" : passed ? "Met" : "Not met";
      return html("p", {}, `${verdict}${which ? ` (${which})` : ""}, by a ${by}. ${text}`);
    },
  );
  const bar = await readIfEmbedded(`bars/${name}.json`);
  const when = registration ? `, registered on ${registration.date.slice(0, 10)}` : "";
  return ["Bar", code(name), when, ...verdicts, bar === undefined ? "" : folded("Its terms", fullText(bar, 4000))];
}

/** @param {string} file @returns {Promise<Json>} */
async function readIfEmbedded(file) {
  return embeddedNames().includes(file) ? readData(file) : undefined;
}

/** @param {[string, string]} source A path, and the hash of its text. */
async function scriptText([path, hash]) {
  const file = `script-text/${hash}.txt`;
  if (!embeddedNames().includes(file)) return html("p", {}, code(path));
  return folded(path, new TextDecoder().decode(await readBytes(file)));
}

/** @param {string} file @param {string | undefined} sidecar */
async function originFacts(file, sidecar) {
  /** @type {Parameters<typeof facts>[0]} */
  const none = [
    ["Origin", sidecar?.endsWith(".provenance") ? "Recorded in the release, but not in this page." : "Not recorded."],
  ];
  const made = await readIfEmbedded(sidecar ?? "");
  if (!made) return none;
  const entries = embeddedNames().filter((name) => name.startsWith("decision-log/"));
  const log = await Promise.all(entries.map(readData));
  const inputs = Object.entries(made.inputs).map(([path, hash]) => `${hash.slice(0, 12)}  ${path}`);
  const packages = Object.entries(made.packages).map((pair) => pair.join(" "));
  const vouch = logged(log, "vouch", (entry) => entry.files[file] === manifestEntry(file)?.sha256).at(-1);
  const took = made.seconds ? `, in ${format(made.seconds, ",.2g")} s` : "";
  /** @type {Parameters<typeof facts>[0]} */
  const found = [
    ...(await Promise.all(Object.keys(made.bars).map((bar) => barFact(bar, log)))),
    vouch && ["Vouched for", vouch.text],
    made.script
      ? ["Script", ...(await Promise.all(Object.entries(made.sources).map(scriptText)))]
      : ["Origin", made.origin],
    made.command && ["Command", code(made.command)],
    ["Inputs", inputs.length ? folded(`${inputs.length} declared`, inputs.join("\n")) : "None declared."],
    made.commit && ["Commit", code(made.commit.slice(0, 12)), made.dirty ? ", with uncommitted changes" : ""],
    ["Recorded", `${made.date.slice(0, 10)}${took}`],
    ["Environment", folded([`Python ${made.python}`, made.processor].filter(Boolean).join(", "), packages.join("\n"))],
  ];
  return found;
}

/** @param {string} file @param {string | undefined} tensor */
export async function aboutFile(file, tensor) {
  const [name, entry] = [embeddedName(file, tensor), manifestEntry(file)];
  const [bytes, origin] = await Promise.allSettled([readBytes(file, tensor), originFacts(file, entry?.provenance)]);
  const info = tensor === undefined ? undefined : entry?.tensors?.[tensor];
  const hash = hashes.get(name) ?? (canHash ? undefined : (info ?? entry)?.sha256);
  const download = bytes.status === "fulfilled" ? button("Download", () => downloadEmbedded(file, tensor)) : "";
  return facts([
    ["File", code(file), " ", download],
    info && ["Tensor", code(tensor ?? ""), ` ${info.dtype}, ${info.shape.join(" × ")}`],
    ["SHA-256", code(hash ?? ""), html("p", {}, hashVerdict(failures.has("manifest.json") ? "manifest.json" : name))],
    entry?.tag && ["Tag", html("span", { class: "nf-badge", "data-tag": entry.tag }, entry.tag)],
    ...(origin.status === "fulfilled" ? origin.value : [/** @type {Fact} */ (["Origin", origin.reason.message])]),
  ]);
}
