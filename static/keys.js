// Labeling, ruling and reviewing from the keyboard. A control names its key in data-key, and is clicked for it.
import { read } from "./conversation.js";
import { citing, current, isAllAnswered, moveBy, moveOn } from "./marker.js";
import { nameOf } from "./strokes.js";

// Someone who stops for this long has looked at the screen again.
const PAUSE_MILLISECONDS = 1000;
let typedAhead = [];
let droppingUntil = 0;
let sentFromField = "";

// A closed dialog's field can keep the focus until the next frame.
const isTypedIn = (element) => element.matches(":is(textarea, select, input):not([type=radio], [type=checkbox], dialog:not([open]) *)");
const isStroke = ({ key, ctrlKey, metaKey }) => key === "Enter" || (key.length === 1 && !ctrlKey && !metaKey);
const isAnswerKey = (name) => ["j", "k"].includes(name) || document.querySelector(`#workbench [type=radio][data-key="${CSS.escape(name)}"]:enabled`);
const showDropped = (visible) => document.getElementById("dropped")?.toggleAttribute("hidden", !visible);

function act(name, target, { shiftKey } = {}) {
  const form = document.querySelector("#workbench form[data-draft]");
  const answer = current()?.querySelector(`input[data-key="${CSS.escape(name)}"]`);
  const control = document.querySelector(`#workbench :not([type=radio])[data-key="${CSS.escape(name)}"]`);
  if (name === "Enter" && target.matches(":is(a, button, summary):not(dialog *)")) return false;
  if (answer) {
    // Whoever answers by key expects Enter to submit, whatever they clicked before.
    if (target.type !== "radio") target.blur();
    answer.click();
    moveOn();
  } else if (name === "j" || name === "k") moveBy(name === "j" ? 1 : -1);
  else if (name === "e") (shiftKey ? current() : citing())?.querySelector(".mark")?.click();
  else if (name === "Enter" && form) form.requestSubmit();
  else if (control) control.click();
  else return read(name);
  return true;
}

function onKeyInField(event, dialog) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    event.target.form?.requestSubmit();
  } else if (event.key === "Escape" && !dialog) event.target.blur();
}

// A dialog that asks for a reason takes all typing as that reason. The others close with the key that opened them.
function onKeyInDialog(event, dialog) {
  const reason = dialog.querySelector("input[type=text]");
  if (reason) {
    if (!["Enter", " "].includes(event.key)) reason.focus();
  } else if (document.querySelector(`[data-opens="${dialog.id}"]`)?.dataset.key === nameOf(event)) dialog.close();
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.defaultPrevented || (event.repeat && !".,<>".includes(nameOf(event)))) return;
  const dialog = document.querySelector("dialog[open]");
  if (!document.getElementById("workbench")) {
    if (isStroke(event) && !dialog && !isTypedIn(event.target) && read(nameOf(event))) event.preventDefault();
  } else if (isStroke(event) && document.querySelector("#workbench .htmx-request")) {
    event.preventDefault();
    typedAhead.push(event);
  } else if (isTypedIn(event.target)) onKeyInField(event, dialog);
  else if ((event.ctrlKey || event.metaKey) && event.key !== "Enter") return;
  else if (dialog) {
    if (isStroke(event)) onKeyInDialog(event, dialog);
  } else if (isStroke(event) && performance.now() < droppingUntil) {
    event.preventDefault();
    droppingUntil = performance.now() + PAUSE_MILLISECONDS;
  } else if (act(nameOf(event), event.target, event)) {
    event.preventDefault();
    showDropped(false);
  }
});

function type(field, { key }) {
  if (key === "Enter") return;
  field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// After a refusal people go on writing, so the cursor must be in the field, unless an answer is what is missing.
function returnToField() {
  const field = document.getElementById(sentFromField) ?? document.querySelector("#workbench form[data-draft] input[type=text]:not(#tags)");
  if (!field || (field.form.dataset.draft && !isAllAnswered())) return;
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

// Keys pressed while the server was busy count all or not at all, because losing one would move the later ones
// to other questions. They may answer the new case, but never send it unseen.
export function takeKeysTypedAhead({ refused }) {
  if (refused) returnToField();
  const strokes = typedAhead;
  typedAhead = [];
  // An impatient second Enter.
  while (strokes[0]?.key === "Enter") strokes.shift();
  if (!strokes.length) return;
  if (isTypedIn(document.activeElement) || (!refused && strokes.map(nameOf).every(isAnswerKey))) {
    for (const stroke of strokes) {
      if (isTypedIn(document.activeElement)) type(document.activeElement, stroke);
      else act(nameOf(stroke), document.activeElement);
    }
  } else {
    showDropped(true);
    if (strokes.at(-1).key !== "Enter") droppingUntil = performance.now() + PAUSE_MILLISECONDS;
  }
}

document.addEventListener("htmx:beforeRequest", () => {
  sentFromField = isTypedIn(document.activeElement) ? document.activeElement.id : "";
});

// A closed dialog gives the focus back to its button, where Enter would open it again.
document.addEventListener("close", () => {
  if (document.activeElement.matches("[data-opens]")) document.activeElement.blur();
}, true);
