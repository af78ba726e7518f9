/** Figures' states in the page's address: `#ID?control=option&…`, with `;` between figures. */

/** @type {Map<string, string>} */
const queries = new Map();
let pendingWrite = 0;

/** @returns {Map<string, State>} In the address's order; its first figure is the one to scroll to. */
export function statesInAddress() {
  const states = new Map();
  for (const part of location.hash.slice(1).split(";")) {
    const [, id, query] = /^([^?]+)\?(.*)$/.exec(part) ?? [];
    if (id) states.set(new URLSearchParams(`id=${id}`).get("id"), Object.fromEntries(new URLSearchParams(query)));
  }
  return states;
}

/** Notes where a figure departs from its default state. @param {string} id @param {State} departures */
export function noteState(id, departures) {
  queries.delete(id);
  queries.set(id, String(new URLSearchParams(departures)));
}

/** The figure that changed last comes first. Browsers refuse to rewrite an address many times a second. */
export function writeAddress() {
  const write = () => {
    const [[latest, query], ...others] = [...queries].reverse();
    const parts = others.filter((other) => other[1]).map((other) => other.join("?"));
    history.replaceState(
      history.state,
      "",
      `#${[query || parts.length ? `${latest}?${query}` : latest, ...parts].join(";")}`,
    );
  };
  if (!pendingWrite) write();
  clearTimeout(pendingWrite);
  const { hash } = location;
  pendingWrite = setTimeout(() => {
    pendingWrite = 0;
    if (location.hash === hash) write();
  }, 200);
}
