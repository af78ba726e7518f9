/** Downloads: an embedded file byte for byte, and a figure as CSV or as an SVG that stands alone. */

import { all, html, LINE_HEIGHT, svg, textLines, wrap } from "./dom.js";
import { cellReader } from "./rows.js";

const PAINT = [
  ...["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap"],
  ...["stroke-linejoin", "opacity", "paint-order", "shape-rendering", "image-rendering"],
];
const TYPE = ["font-family", "font-size", "font-weight", "font-style", "dominant-baseline"];

/** @param {string} name @param {BlobPart} content @param {string} type */
export function save(name, content, type = "application/octet-stream") {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. @param {Json} value */
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The data of every state, with every digit, and with the refs that it came from. @param {Spec} spec @param {Group[]} groups */
export function chartCsv(spec, groups) {
  const rows = groups.flatMap(({ trace, series, data }) => {
    const measured = trace.value || trace[trace.along];
    const shared = trace.fields.filter((field) => ![...(trace.over ?? []), trace.low, trace.high].includes(field));
    const cells = shared.map((field) => cellReader(trace, field));
    return data.map((datum) => {
      const row = new Map(
        shared.map((field, i) => [field, field === measured ? datum.measure : cells[i](datum.record).value]),
      );
      if (trace.name) row.set("(series)", series);
      if (datum.low !== null) row.set("(low)", datum.low).set("(high)", datum.high);
      return trace.mark === "table" ? row : row.set("(evidence)", datum.refs.join(" "));
    });
  });
  const header = [
    ...new Set([...spec.traces.flatMap((trace) => trace.show), ...rows.flatMap((row) => [...row.keys()])]),
  ];
  header.sort((a, b) => Number(a.startsWith("(")) - Number(b.startsWith("(")));
  const lines = [header, ...rows.map((row) => header.map((field) => row.get(field)))];
  // Without the byte-order mark, Excel takes UTF-8 for the local code page.
  return `\ufeff${lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("")}`;
}

/** A copy that needs no style sheet. @param {Element} original */
function paintedCopy(original) {
  const copy = /** @type {SVGElement} */ (original.cloneNode(true));
  const copies = all("*", copy);
  all("*", original).forEach((element, i) => {
    const style = getComputedStyle(element);
    const properties = element.matches("text, tspan") ? [...PAINT, ...TYPE] : element.children.length ? [] : PAINT;
    for (const property of properties) copies[i].style.setProperty(property, style.getPropertyValue(property));
  });
  for (const leftover of all(".nf-halo", copy)) leftover.remove();
  return copy;
}

/** The drawing as it stands, under its title and the controls' choices. @param {HTMLElement} canvas @param {string[]} headings */
export function standaloneSvg(canvas, headings) {
  const frame = canvas.getBoundingClientRect();
  const { color, fontFamily } = getComputedStyle(canvas);
  const lines = headings.flatMap((heading) => wrap(heading, frame.width));
  const top = lines.length * LINE_HEIGHT + 10;
  const [width, height] = [frame.width + 24, frame.height + top + 24];
  const ground = getComputedStyle(document.body).backgroundColor;
  const root = svg("svg", { width, height, viewBox: `-12 -12 ${width} ${height}`, fill: color });
  root.style.font = `12px ${fontFamily}`;
  root.append(svg("rect", { x: -12, y: -12, width, height, fill: ground }), textLines(lines, 0, 10, frame.width));

  for (const drawing of all("svg:not(svg svg)", canvas)) {
    const { left, top: y } = drawing.getBoundingClientRect();
    root.append(
      svg("g", { transform: `translate(${left - frame.left} ${y - frame.top + top})` }, paintedCopy(drawing)),
    );
  }
  // Legends and notes are HTML: each word is set where the browser put it.
  const texts = document.createTreeWalker(canvas, NodeFilter.SHOW_TEXT);
  const range = new Range();
  while (texts.nextNode()) {
    const node = texts.currentNode;
    if (!(node.parentElement instanceof HTMLElement)) continue;
    const { font, color: fill } = getComputedStyle(node.parentElement);
    for (const word of (node.textContent ?? "").matchAll(/\S+/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const box = range.getBoundingClientRect();
      const place = { x: box.left - frame.left, y: box.top + box.height * 0.8 - frame.top + top };
      if (box.width) root.append(svg("text", { ...place, fill, style: `font:${font}` }, word[0]));
    }
  }
  return new XMLSerializer().serializeToString(root);
}
