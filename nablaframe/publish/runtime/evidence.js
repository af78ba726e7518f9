/** The embedded evidence. Nothing leaves here before its bytes have been hashed and held against the manifest. */

import { all, html, own } from "./dom.js";
import { parseFile } from "./parse.js";
import { parseRef } from "./refs.js";
import { nestedLists, readTensor } from "./tensors.js";

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

export const canHash = Boolean(globalThis.crypto?.subtle);
/** By "FILE" or "FILE#TENSOR": the SHA-256 that this browser computed. @type {Map<string, string>} */
export const hashes = new Map();
/** By the same names: a sentence on what is wrong. @type {Map<string, string>} */
export const failures = new Map();
/** Fires "change" when a file has been checked. */
export const checks = new EventTarget();

/** @type {Map<string, HTMLElement>} */
const carriers = new Map();
/** @type {Map<string, Promise<Json>>} */
const settled = new Map();
/** @type {Map<string, string>} */
const sideFiles = new Map();
/** @type {Record<string, ManifestEntry>} */
let manifestFiles = {};

globalThis.nablaframeData = (src, base64) => {
  sideFiles.set(src, base64);
};

/** @param {string} file @param {string | null} [tensor] */
export function embeddedName(file, tensor) {
  return tensor == null ? file : `${file}#${tensor}`;
}

/** @param {string} file @returns {ManifestEntry | undefined} */
export function manifestEntry(file) {
  return own(manifestFiles, file);
}

export function embeddedNames() {
  return [...carriers.keys()];
}

/** @template T @param {string} key @param {() => Promise<T>} make @returns {Promise<T>} */
function once(key, make) {
  if (!settled.has(key)) settled.set(key, make());
  return /** @type {Promise<T>} */ (settled.get(key));
}

/** @param {string} src @returns {Promise<string>} */
function sideFile(src) {
  return once(`side ${src}`, async () => {
    const script = html("script", { src });
    const arrived = await new Promise((resolve) => {
      script.onload = script.onerror = (/** @type {Json} */ event) => resolve(event.type === "load");
      document.head.append(script);
    });
    if (!arrived) throw new Error(`could not be loaded from ${src}, which must lie beside this page`);
    return sideFiles.get(src) ?? "";
  });
}

/** @param {HTMLElement} carrier @returns {Promise<Bytes>} */
async function carriedBytes(carrier) {
  const { src, gzip } = carrier.dataset;
  const inline = carrier instanceof HTMLImageElement ? carrier.src.split(",")[1] : carrier.textContent;
  const base64 = src ? await sideFile(src) : inline;
  try {
    const binary = atob(base64 ?? "");
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    if (gzip === undefined) return bytes;
    const unzipped = new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(unzipped).arrayBuffer());
  } catch {
    throw new Error("is damaged");
  }
}

/** @param {string} name @param {HTMLElement | undefined} carrier @param {string | undefined} expected */
async function checkedBytes(name, carrier, expected) {
  try {
    if (!carrier) throw new Error("is missing from this page");
    if (!expected) throw new Error("is not in the release's manifest");
    const bytes = await carriedBytes(carrier);
    if (canHash) {
      const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
      hashes.set(name, Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join(""));
      if (hashes.get(name) !== expected) throw new Error("does not match its hash");
    }
    return bytes;
  } catch (error) {
    failures.set(name, `${name} ${/** @type {Error} */ (error).message}.`);
    throw new Error(failures.get(name));
  } finally {
    checks.dispatchEvent(new Event("change"));
  }
}

function manifestBytes() {
  return once("manifest", async () => {
    const [carrier] = all("script[data-nf-manifest]");
    const bytes = await checkedBytes("manifest.json", carrier, document.documentElement.dataset.release);
    manifestFiles = JSON.parse(new TextDecoder().decode(bytes)).files;
    return bytes;
  });
}

/** @param {string} file @param {string | null} [tensor] @returns {Promise<Bytes>} */
export async function readBytes(file, tensor) {
  const manifest = await manifestBytes();
  if (file === "manifest.json") return manifest;
  const [name, entry] = [embeddedName(file, tensor), manifestEntry(file)];
  const expected = tensor == null ? entry?.sha256 : entry?.tensors?.[tensor]?.sha256;
  return once(`bytes ${name}`, () => checkedBytes(name, carriers.get(name), expected));
}

/** @param {string} file @returns {Promise<Json>} */
export function readData(file) {
  return once(`data ${file}`, async () => parseFile(file, await readBytes(file), carriers.get(file)?.dataset.layout));
}

/** @param {string} file @param {string} tensor @returns {Promise<Tensor>} */
export function readNumbers(file, tensor) {
  return once(`tensor ${embeddedName(file, tensor)}`, async () =>
    readTensor(await readBytes(file, tensor), own(manifestEntry(file)?.tensors, tensor)),
  );
}

/** The value at a ref. In a file of tensors, the pointer's first step names one. @param {string} ref */
export async function resolveRef(ref) {
  const { file, pointer, keys } = parseRef(ref);
  await manifestBytes();
  if (manifestEntry(file)?.tensors) return nestedLists(await readNumbers(file, keys[0]), keys.slice(1).map(Number));
  let value = await readData(file);
  for (const key of keys) value = value !== null && typeof value === "object" ? own(value, key) : undefined;
  if (value === undefined) throw new Error(`${file} has nothing at ${pointer}.`);
  return value;
}

/** Checks all that the page itself holds. What rides beside it is checked when it is loaded. */
export async function checkEmbedded() {
  for (const script of all("script[data-nf-file]")) {
    carriers.set(embeddedName(script.dataset.nfFile ?? "", script.dataset.nfTensor), script);
  }
  const [manifest] = await Promise.allSettled([manifestBytes()]);
  if (manifest.status === "rejected") return;
  const inline = [...carriers.values()].filter(({ dataset }) => !dataset.src);
  await Promise.allSettled([
    ...inline.map(({ dataset }) => readBytes(dataset.nfFile ?? "", dataset.nfTensor)),
    ...all("img[data-nf-image]").map((image) => {
      const file = image.dataset.nfImage ?? "";
      if (!carriers.has(file)) carriers.set(file, image);
      return checkedBytes(file, image, manifestEntry(file)?.sha256);
    }),
  ]);
}
