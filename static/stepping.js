// J and K step through a judge's mistakes: from link to link in a list, and from page to page on a case.
import { nameOf } from "./strokes.js";

document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[nameOf(event)];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const links = [...document.querySelectorAll("a[data-steps]")];
  const at = links.indexOf(document.activeElement);
  const next = links[at < 0 ? 0 : at + step];
  next?.focus({ preventScroll: true });
  next?.closest("li").scrollIntoView({ block: "nearest" });
  document.querySelector(`main a[rel=${step > 0 ? "next" : "prev"}][data-mistake]`)?.click();
});
