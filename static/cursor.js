// The reading cursor: a step, turn, passage or answer, and within it a sentence, which is an ordinary selection.
const PLACES = ".case :is(.step, .turn, .passage, .whole)";
const LINES = "dd, li, p, h3, pre, td, th, .lines";
const segmenter = new Intl.Segmenter(undefined, { granularity: "sentence" });

const places = () => [...document.querySelectorAll(PLACES)].filter((place) => place.checkVisibility());
export const cursor = () => document.querySelector(".case .cursor");

export function putCursor(place, { scroll = true } = {}) {
  if (!place) return;
  for (const earlier of document.querySelectorAll(".cursor, .outline [aria-current]")) {
    earlier.classList.remove("cursor");
    earlier.removeAttribute("aria-current");
  }
  place.classList.add("cursor");
  place.closest(".bench")?.classList.add("has-cursor");
  const entry = place.id && document.querySelector(`.outline [href="#${place.id}"]`);
  if (entry) {
    entry.setAttribute("aria-current", "step");
    entry.parentElement.scrollTop = entry.offsetTop - entry.parentElement.clientHeight / 2;
  }
  if (scroll) place.scrollIntoView({ block: place.offsetHeight > innerHeight * 0.7 ? "start" : "nearest" });
  place.dispatchEvent(new Event("cursor", { bubbles: true }));
}

// Whoever has scrolled away from the cursor goes on from what they see.
function startingPlace() {
  const inSight = places().filter((place) => place.getBoundingClientRect().bottom > 0 && place.getBoundingClientRect().top < innerHeight);
  if (inSight.includes(cursor())) return null;
  return inSight.find((place) => place.closest(".answer")) ?? inSight[0] ?? places()[0];
}

export function moveCursor(by) {
  const all = places();
  getSelection().removeAllRanges();
  putCursor(startingPlace() ?? all[all.indexOf(cursor()) + by]);
}

export function moveToOtherSide() {
  const own = cursor()?.closest(".answer");
  const other = [...document.querySelectorAll(".answers > .answer")].find((answer) => answer !== own);
  const there = places().filter((place) => other?.contains(place));
  putCursor(there[(cursor()?.value ?? 1) - 1] ?? there.at(-1));
}

// A field's name and its value read as one.
const lineOf = (run) => run.closest("dt")?.nextElementSibling ?? run.closest(LINES);

function sentencesIn(place) {
  const runs = [];
  let text = "";
  for (const run of place.querySelectorAll("[data-at]")) {
    if (!run.checkVisibility()) continue;
    const previous = runs.at(-1)?.node.parentElement;
    if (previous && (lineOf(previous) !== lineOf(run) || run.previousSibling?.data?.includes("\n"))) text += "\n";
    runs.push({ node: run.firstChild, at: text.length });
    text += run.firstChild.data;
  }
  const sentences = [...segmenter.segment(text)].filter(({ segment }) => /[\p{L}\p{N}]/u.test(segment));
  return sentences.map(({ segment, index }) => {
    const [start, end] = [index + segment.search(/\S/), index + segment.trimEnd().length];
    const [first, last] = [runs.findLast(({ at }) => at <= start), runs.findLast(({ at }) => at < end)];
    const range = new Range();
    range.setStart(first.node, start - first.at);
    range.setEnd(last.node, end - last.at);
    return range;
  });
}

export function moveSentence(by) {
  const selection = getSelection();
  const all = places();
  const start = startingPlace() ?? cursor();
  const selected = !selection.isCollapsed && start.contains(selection.anchorNode) && selection.getRangeAt(0);
  for (let at = all.indexOf(start); all[at]; at += by) {
    const onward = sentencesIn(all[at]).filter((range) => !selected || range.compareBoundaryPoints(Range.START_TO_START, selected) === by);
    const sentence = onward.at(by > 0 ? 0 : -1);
    if (!sentence) continue;
    putCursor(all[at], { scroll: false });
    selection.removeAllRanges();
    selection.addRange(sentence);
    sentence.startContainer.parentElement.scrollIntoView({ block: "nearest" });
    return;
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("main a[href^='#']");
  const step = link && document.getElementById(link.hash.slice(1));
  if (!step?.matches(".step")) return putCursor(event.target.closest(".step") ?? (cursor() && event.target.closest(PLACES)), { scroll: false });
  // Enter must go on submitting, and Back on leaving the case.
  event.preventDefault();
  link.blur();
  putCursor(step, { scroll: false });
  step.scrollIntoView({ block: "start" });
});
