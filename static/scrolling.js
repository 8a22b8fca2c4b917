// The keys that scroll must scroll the case. On a focused answer or tick box, the browser would change that instead.
const LINE = 40;
const SIDEWAYS = ["ArrowLeft", "ArrowRight"];
// Whoever moves about with Tab chooses with these, as on any form.
const CHOOSING = [" ", ...SIDEWAYS];
let isTabbing = false;

function distanceOf({ key, shiftKey }) {
  const page = innerHeight * 0.8;
  return { ArrowDown: LINE, ArrowUp: -LINE, PageDown: page, PageUp: -page, " ": shiftKey ? -page : page }[key];
}

document.addEventListener("pointerdown", () => (isTabbing = false));

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const distance = distanceOf(event);
  if (!distance && !SIDEWAYS.includes(key)) {
    isTabbing = key === "Tab";
    return;
  }
  // Beside long passages the answer has a pane of its own, which the browser scrolls only when it has the focus.
  const pane = document.querySelector("#workbench .exchange");
  if (!pane || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("[type=radio], [type=checkbox]")) {
    if (isTabbing && CHOOSING.includes(key)) return;
    event.preventDefault();
    for (const scroller of [pane, window]) scroller.scrollBy(0, distance ?? 0);
  } else if (distance && key !== " " && !pane.contains(target) && !target.matches("input, textarea, select")) {
    pane.scrollBy(0, distance);
  }
});
