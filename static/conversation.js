// Reading a conversation: its folds, a search in it, the first wrong step, and any case's images.
import { cursor, moveCursor, moveSentence, moveToOtherSide, putCursor } from "./cursor.js";
import { withStorage } from "./drafts.js";
import { nameOf, onTyped } from "./strokes.js";

const MAX_FOUND = 2000;
const foldsIn = (within, kind) => [...within.querySelectorAll(kind ? `[data-fold="${kind}"]` : "[data-fold]")];

// A case's own folds stay as they were left. The next case has the system prompt, and H, as this one had.
function rememberFolds(kind, isOpen) {
  withStorage(() => {
    if (kind) localStorage.setItem(`jurat.fold.${kind}`, isOpen);
    for (const conversation of document.querySelectorAll("[data-folds]")) {
      sessionStorage.setItem(`jurat.folds.${conversation.dataset.folds}`, foldsIn(conversation).map(({ open }) => Number(open)).join(""));
    }
  });
}

function restoreFolds(conversation) {
  const own = sessionStorage.getItem(`jurat.folds.${conversation.dataset.folds}`);
  foldsIn(conversation).forEach((fold, at) => {
    fold.open = own ? own[at] === "1" : localStorage.getItem(`jurat.fold.${fold.dataset.fold}`) === "true";
  });
}

function toggle(folds, { isForAll = false } = {}) {
  const isOpen = !folds.every(({ open }) => open);
  for (const fold of folds) fold.open = isOpen;
  const kind = folds[0]?.dataset.fold;
  rememberFolds((isForAll || kind === "prompt") && kind, isOpen);
}

function zoom(picture) {
  const dialog = document.createElement("dialog");
  const image = picture.querySelector("img").cloneNode();
  dialog.className = "zoom";
  dialog.ariaLabel = image.alt;
  dialog.append(image);
  dialog.addEventListener("click", ({ target }) => (target === image ? dialog.classList.toggle("whole-size") : dialog.close()));
  dialog.addEventListener("keydown", (event) => {
    if (nameOf(event) !== "o") return;
    event.preventDefault();
    dialog.close();
  });
  dialog.addEventListener("close", () => {
    dialog.remove();
    picture.blur();
  });
  document.body.append(dialog);
  dialog.showModal();
}

let lastZoomed;

function openAtCursor() {
  const place = cursor() ?? document.querySelector(".case");
  const folds = cursor() ? foldsIn(place) : [];
  const pictures = [...place.querySelectorAll(".picture")];
  const picture = pictures[(pictures.indexOf(lastZoomed) + 1) % pictures.length];
  if (picture?.checkVisibility() && folds.every(({ open }) => open)) zoom((lastZoomed = picture));
  else toggle(folds);
}

// It looks in folded text too, but not in the hidden one of a text's two views.
function matchesIn(conversation, words) {
  const hidden = document.body.classList.contains("raw") ? ".rendered" : ".source";
  const wanted = new RegExp(words.replace(/[^\p{L}\p{N}]/gu, (sign) => (/\s/.test(sign) ? "\\s?" : `\\u{${sign.codePointAt(0).toString(16)}}`)), "giu");
  const found = [];
  for (const part of conversation.querySelectorAll("[data-field], .use > code")) {
    let text = "";
    const runs = (part.matches("code") ? [part] : [...part.querySelectorAll("[data-at]")]).filter((run) => !run.closest(hidden));
    const starts = runs.map((run) => (text += run.textContent).length - run.textContent.length);
    for (const { 0: match, index } of text.matchAll(wanted)) {
      const [first, last] = [starts.findLastIndex((at) => at <= index), starts.findLastIndex((at) => at < index + match.length)];
      const range = new Range();
      range.setStart(runs[first].firstChild, index - starts[first]);
      range.setEnd(runs[last].firstChild, index + match.length - starts[last]);
      if (found.push(range) === MAX_FOUND) return found;
    }
  }
  return found;
}

function search(field, by) {
  const words = field.value.trim();
  const found = words ? matchesIn(field.closest(".conversation"), words) : [];
  const at = by && found.length ? (Number(field.dataset.at) + by + found.length) % found.length : 0;
  const status = field.nextElementSibling;
  field.dataset.at = at;
  status.textContent = found.length ? `${at + 1}/${found.length}` : words && status.dataset.none;
  CSS.highlights?.set("found", new Highlight(...found));
  CSS.highlights?.set("found-here", new Highlight(...found.slice(at, at + 1)));
  // What the search opened on its way, it closes again.
  for (const fold of document.querySelectorAll("[data-is-searched]")) {
    fold.open = false;
    delete fold.dataset.isSearched;
  }
  if (!found.length) return;
  const run = found[at].startContainer.parentElement;
  const fold = run.closest("[data-fold]:not([open])");
  for (const name of ["open", "data-is-searched"]) fold?.toggleAttribute(name, true);
  putCursor(run.closest(".step"), { scroll: false });
  run.scrollIntoView({ block: "center" });
}

const stepField = (step) => document.getElementById(`step-${step?.closest(".conversation")?.dataset.conversation}`);

function markWrongStep() {
  const field = stepField(cursor());
  if (!field?.matches(":enabled")) return;
  field.value = Number(field.value) === cursor().value ? "" : cursor().value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function tag(id, who) {
  const label = Object.assign(document.createElement("span"), { className: "tag unsure named", textContent: who });
  document.getElementById(id)?.querySelector(".speaker").append(" ", label);
  for (const place of [document.getElementById(id), document.querySelector(`.outline [href="#${id}"]`)]) place?.classList.add("wrong");
}

function showWrongSteps() {
  for (const label of document.querySelectorAll(".named")) label.remove();
  for (const place of document.querySelectorAll(".conversation .wrong")) place.classList.remove("wrong");
  for (const link of document.querySelectorAll("[data-named-by]")) tag(link.hash.slice(1), link.dataset.namedBy);
  for (const field of document.querySelectorAll(".own-step input")) {
    if (field.value) tag(`${field.name.slice("step-".length)}-${Number(field.value)}`, field.dataset.own);
  }
}

export function setUpConversations() {
  for (const name of ["found", "found-here"]) CSS.highlights?.delete(name);
  for (const conversation of document.querySelectorAll("[data-folds]")) withStorage(() => restoreFolds(conversation));
  document.querySelector(".own-step input")?.form.addEventListener("input", showWrongSteps);
  showWrongSteps();
}

const KEYS = {
  ".": () => moveCursor(1),
  ",": () => moveCursor(-1),
  ">": () => moveSentence(1),
  "<": () => moveSentence(-1),
  o: openAtCursor,
  v: moveToOtherSide,
  w: markWrongStep,
  h: () => toggle(foldsIn(document, "result"), { isForAll: true }),
  "/": () => (cursor()?.closest(".conversation") ?? document).querySelector("[data-searches]")?.select(),
};

// False if it is none of these.
export function read(name) {
  if (!Object.hasOwn(KEYS, name) || !document.querySelector(".case")) return false;
  KEYS[name]();
  return true;
}

document.addEventListener("cursor", ({ target }) => {
  const button = document.querySelector(".marks-step") ?? document.getElementById("marks-step")?.content.firstElementChild.cloneNode(true);
  if (stepField(target)?.matches(":enabled") && !target.contains(button)) target.prepend(button);
});
document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-fold] > summary, .marks-step, [data-zooms]");
  if (!control) return;
  event.preventDefault();
  if (control.matches("summary")) toggle([control.parentElement]);
  else if (control.matches(".marks-step")) markWrongStep();
  else zoom(control);
  // After a click with the mouse, Enter must go on submitting.
  if (event.detail) control.blur();
});
onTyped(({ target }) => target.matches("[data-searches]") && search(target, 0));
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-searches]")) return;
  if (event.key === "Enter") search(event.target, event.shiftKey ? -1 : 1);
  if (event.key !== "Escape") return;
  // The browser would empty it. Instead what was found is selected, to go on from or to use as evidence.
  event.preventDefault();
  event.target.blur();
  getSelection().removeAllRanges();
  for (const found of CSS.highlights?.get("found-here") ?? []) getSelection().addRange(found.cloneRange());
});
