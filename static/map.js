// A map has thousands of cells, so it is one stop for the Tab key, and the arrow keys move within it.
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

for (const map of document.querySelectorAll("[data-map]")) {
  const strips = [...map.querySelectorAll("div:has(> button)")].map((strip) => [...strip.children]);

  map.addEventListener("keydown", (event) => {
    if (!STEPS[event.key]) return;
    const [down, across] = STEPS[event.key];
    const row = strips.findIndex((cells) => cells.includes(event.target));
    const next = strips[row + down]?.[strips[row].indexOf(event.target) + across];
    event.preventDefault();
    next?.focus();
    next?.click();
  });

  map.addEventListener("click", ({ target }) => {
    if (!target.matches("button")) return;
    document.querySelector(".spot[aria-current]")?.removeAttribute("aria-current");
    map.querySelector("button:not([tabindex])").tabIndex = -1;
    target.removeAttribute("tabindex");
    target.setAttribute("aria-current", "true");
  });
}
