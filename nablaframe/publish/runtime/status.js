/** The status line, and `<html data-verified>`. */

import { button, html } from "./dom.js";
import { canHash, failures, hashes, manifestEntry } from "./evidence.js";
import { format } from "./format.js";
import { inspectElement } from "./inspector.js";

/** @param {[number, string][]} counts */
function counted(counts) {
  const some = counts.filter(([count]) => count);
  return format(some.map(([count, noun]) => `${format(count, ",")} ${noun}${count === 1 ? "" : "s"}`));
}

function hashingSentence() {
  if (failures.size) return `Check failed: ${[...failures.values()].join(" ")}`;
  if (!canHash) return "This browser offers no hashing at this address, so the evidence is shown unchecked.";
  const names = [...hashes.keys()].filter((name) => name !== "manifest.json");
  const files = names.filter(manifestEntry).length;
  if (!names.length) return "This browser re-hashed its manifest.";
  const what = counted([
    [files, "file"],
    [names.length - files, "tensor"],
  ]);
  return `This browser re-hashed ${what}: ${names.length === 1 ? "it matches" : "all match"}.`;
}

/** @param {Awaited<ReturnType<typeof import("./prose.js").checkProse>>} prose @returns {(string | Node)[]} */
function proseSentence({ numbers, claims, differing }) {
  if (differing.length) {
    const showFirst = () => {
      differing[0].scrollIntoView({ block: "center" });
      inspectElement(differing[0], true);
    };
    const count = differing.length === 1 ? "1 number or claim does" : `${differing.length} numbers or claims do`;
    return [`${count} not agree with the evidence. `, button("Show the first", showFirst)];
  }
  const what = counted([
    [numbers, "number"],
    [claims, "claim"],
  ]);
  return numbers + claims
    ? [`The text's ${what} ${numbers + claims === 1 ? "agrees" : "agree"} with the evidence.`]
    : [];
}

/** @param {Parameters<typeof proseSentence>[0]} prose */
export function showStatus(prose) {
  const { dataset } = document.documentElement;
  dataset.verified = failures.size ? "false" : canHash ? "true" : "unavailable";
  const line = document.getElementById("nf-status");
  if (!line) return;
  const id = html("code", { title: dataset.release }, (dataset.release ?? "").slice(0, 12));
  line.dataset.state = failures.size || prose.differing.length ? "bad" : canHash ? "good" : "unchecked";
  line.replaceChildren("Release ", id, `. ${hashingSentence()} `, ...proseSentence(prose));
}
