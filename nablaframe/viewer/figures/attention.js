/** Attention: every head's row for one position, and each head's whole pattern in small. */

import { colorScale, format, html, Panel } from "./kit.js";
import { refAt, unlessLive } from "./parts.js";
import { upTo } from "./settings.js";

const ATTENTION = { domain: [0, 1], format: ".0%", label: "attention" };

/** @param {RunFacts} about @param {(name: string) => Promise<Shown>} read */
export function patternsOf({ config }, read) {
  return Promise.all(upTo(config.layers).map((block) => read(`blocks.${block}.attn.hook_pattern`)));
}

/**
 * @param {RunFacts} about @param {Shown[]} patterns For each block, [head, query, key].
 * @param {number[]} tokens @param {number} position @param {number} width
 */
export function attentionRows(about, patterns, tokens, position, width) {
  const [{ heads }, colors, box] = [about.config, colorScale(ATTENTION), html("div")];
  const keys = upTo(position + 1).map(String);
  const rows = patterns.flatMap((pattern, block) =>
    upTo(heads).map((head) => ({ pattern, head, name: `${block}.${head}` })),
  );
  const labels = keys.map((_, key) => about.tokens[tokens[key]]);
  const panel = new Panel(box, {
    ...{ width, height: 14 * rows.length, key: "attention", bare: true },
    x: { scale: "category", categories: keys, labels, label: `token that position ${position} attends to` },
    y: { scale: "category", categories: rows.map(({ name }) => name), label: "block.head" },
  });
  const [dx, dy] = [panel.x.band / 2, panel.y.band / 2];
  // Most cells have the shade of zero, so one ground stands for them all.
  const ground = colors.fill(0);
  const whole = [panel.left, panel.top, panel.right, panel.bottom];
  unlessLive(panel.rectangle("ground", whole, {}, { class: "nf-cell", fill: ground }));
  for (const { pattern, head, name } of rows) {
    const queries = pattern.data.length / heads / tokens.length; // the timeline keeps one
    keys.forEach((key, at) => {
      const index = (head * queries + Math.min(position, queries - 1)) * tokens.length + at;
      const [x, y, value, ev] = [panel.x.at(key), panel.y.at(name), pattern.data[index], refAt(pattern, index)];
      const lines = () => [
        ["position", key],
        ["token", labels[at]],
        [ev ? "attention" : "attention, computed here", format(value, ".1%")],
      ];
      const about = () => ({ title: `Head ${name}`, lines: lines(), ev });
      const look = { class: "nf-cell", fill: colors.fill(value) };
      panel.reachable.push(() => [{ x, y, width: 2 * dx, height: 2 * dy, about }]);
      if (look.fill === ground) return;
      const cell = panel.rectangle("cell", [x - dx, y - dy, x + dx, y + dy], {}, look);
      if (ev) cell.setAttribute("data-ev", ev);
      unlessLive(cell);
    });
  }
  box.append(colors.key(Math.min(width, 260)));
  return box;
}

/** @param {Shown} pattern @param {number} head @param {number} length @param {string} name */
function thumbnail({ data, ref }, head, length, name) {
  const [colors, image] = [colorScale(ATTENTION), new ImageData(length, length)];
  for (let query = 0; query < length; query++) {
    for (let key = 0; key <= query; key++) {
      const cell = query * length + key;
      image.data.set([...colors.rgb(data[head * length * length + cell]), 255], 4 * cell);
    }
  }
  const described = { role: "img", "aria-label": `Head ${name}: queries run down, and keys across`, "data-ev": ref };
  const canvas = html("canvas", { width: length, height: length, ...described });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return html("div", {}, canvas, name);
}

/** @param {Side} side */
export async function attentionView({ about, settings: { tokens, position }, read, width }) {
  const [patterns, { heads }] = [await patternsOf(about, read), about.config];
  const small = patterns.flatMap((pattern, block) =>
    upTo(heads).map((head) => thumbnail(pattern, head, tokens.length, `${block}.${head}`)),
  );
  return [attentionRows(about, patterns, tokens, position, width), html("div", { class: "nv-patterns" }, ...small)];
}
