/** Refs, as in refs.py: `FILE#POINTER`, with white space and % escaped. */

/** @param {string} file */
export function fileRef(file) {
  return `${file.replace(/[%#\s\x85]/g, encodeURIComponent)}#`;
}

/** What a key adds to its container's ref. @param {string} key */
export function refStep(key) {
  if (/^\w*$/.test(key)) return `/${key}`;
  const escaped = key.replaceAll("~", "~0").replaceAll("/", "~1");
  return `/${escaped.replace(/[%\s\x85]/g, encodeURIComponent)}`;
}

/** @param {string} ref */
export function parseRef(ref) {
  const cut = ref.indexOf("#");
  const pointer = decodeURIComponent(ref.slice(cut + 1));
  const keys = pointer.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return { file: decodeURIComponent(ref.slice(0, cut)), pointer, keys: keys.slice(1) };
}

/** The refs of a `data-ev` attribute. @param {string | undefined} text */
export function splitRefs(text) {
  return (text ?? "").split(" ").filter(Boolean);
}
