// Reading aids: notes and references on hover, and the reader's place in the contents.
(() => {
  "use strict";
  const NOTED = ".footnote-ref a, a.nf-cite";
  /** @type {HTMLElement | null} */
  let popover = null;
  let leaving = 0;

  /** @param {HTMLAnchorElement} link */
  const targetOf = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1)));

  function hide() {
    popover?.remove();
    popover = null;
  }

  /** @param {HTMLAnchorElement} link */
  function show(link) {
    hide();
    popover = Object.assign(document.createElement("div"), { className: "nf-popover", role: "tooltip" });
    popover.innerHTML = targetOf(link)?.innerHTML ?? "";
    for (const part of popover.querySelectorAll(".footnote-backref")) part.remove();
    for (const part of popover.querySelectorAll("[id]")) part.removeAttribute("id");
    document.querySelector("main")?.append(popover);
    const box = link.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = popover;
    const fitsBelow = box.bottom + height + 16 < innerHeight || box.top < height;
    const left = Math.max(8, Math.min(box.left - 24, document.documentElement.clientWidth - width - 8));
    popover.style.left = `${scrollX + left}px`;
    popover.style.top = `${scrollY + (fitsBelow ? box.bottom + 6 : box.top - height - 6)}px`;
  }

  for (const type of ["pointerover", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      if (!(target instanceof Element)) return;
      clearTimeout(leaving);
      if (popover?.contains(target)) return;
      const link = target.closest(NOTED);
      if (link instanceof HTMLAnchorElement) show(link);
      else if (popover) leaving = setTimeout(hide, 200); // time to move the pointer onto it
    });
  }
  document.addEventListener("keydown", ({ key }) => key === "Escape" && hide());

  const contents = document.querySelector(".nf-contents details");
  if (contents && !matchMedia("(min-width: 68rem)").matches) contents.removeAttribute("open");
  const places = [...(contents?.querySelectorAll("a") ?? [])].map((link) => ({ link, section: targetOf(link) }));
  addEventListener("scroll", () => {
    const current = places.findLast(({ section }) => section && section.getBoundingClientRect().top < innerHeight / 3);
    for (const place of places) place.link.ariaCurrent = place === current ? "location" : null;
  }, { passive: true });
})();
