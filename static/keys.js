// Labeling and ruling from the keyboard. A control names its key in data-key, and is clicked for it.
const questions = () => [...document.querySelectorAll("#workbench form[data-draft] .question")];
const current = () => document.querySelector("#workbench .question.current");
const isAnswered = (question) => question.querySelector("input:checked") !== null;
// A closed dialog's field can keep the focus until the next frame.
const isTypedIn = (element) => element.matches(":is(textarea, select, input):not([type=radio], [type=checkbox], dialog:not([open]) *)");

function moveTo(question, { scroll = true } = {}) {
  if (!question) return;
  current()?.classList.remove("current");
  question.classList.add("current");
  if (scroll) question.scrollIntoView({ block: "nearest" });
}

export function moveToFirstUnanswered() {
  moveTo(questions().find((question) => !isAnswered(question)) ?? questions()[0], { scroll: false });
}

function moveBy(step) {
  moveTo(questions()[questions().indexOf(current()) + step]);
}

function moveOn() {
  const later = questions().slice(questions().indexOf(current()) + 1);
  const needed = current().form.elements.excluded?.checked ? questions().slice(-1) : [...later, ...questions()];
  const unanswered = needed.find((question) => !isAnswered(question));
  const missingText = current().form.querySelector("input[type=text]:invalid");
  if (!unanswered && missingText) missingText.focus();
  else moveTo(unanswered ?? later[0]);
}

// A Latin letter counts as itself, wherever the layout puts it. In any other script, and for the digits,
// which some layouts shift, it is the key's place on the keyboard that counts.
function nameOf({ key, code, shiftKey }) {
  if (key === "?" || (code === "Slash" && shiftKey)) return "?";
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  if (code.startsWith("Numpad") && !/^\d$/.test(key)) return key;
  return code.match(/^(?:Key|Digit|Numpad)(.)$/)?.[1].toLowerCase() ?? key;
}

function act(name, target) {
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
  else if (name === "e") current()?.querySelector(".mark")?.click();
  else if (name === "Enter" && form) form.requestSubmit();
  else if (control) control.click();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (!document.getElementById("workbench") || event.isComposing || event.repeat || event.altKey) return;
  const dialog = document.querySelector("dialog[open]");
  if (isTypedIn(target)) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      target.form.requestSubmit();
    } else if (event.key === "Escape" && !dialog) target.blur();
  } else if (((event.ctrlKey || event.metaKey) && event.key !== "Enter") || document.querySelector("#workbench .htmx-request")) {
    // The browser's own shortcuts, or a key meant for a case that has not arrived yet.
  } else if (dialog) {
    if (document.querySelector(`[data-opens="${dialog.id}"]`).dataset.key === nameOf(event)) dialog.close();
  } else if (act(nameOf(event), target)) event.preventDefault();
});

// Beside long passages the answer has a pane of its own, which the browser scrolls only when it has the focus.
document.addEventListener("keydown", ({ key, target }) => {
  const pane = document.querySelector("#workbench .exchange");
  if (!pane || pane.contains(target) || target.matches("input, textarea, select") || document.querySelector("dialog[open]")) return;
  const page = pane.clientHeight * 0.8;
  const distance = { ArrowDown: 40, ArrowUp: -40, PageDown: page, PageUp: -page }[key];
  if (distance) pane.scrollBy(0, distance);
});

// After a click on an answer, an arrow meant to scroll would choose the next one.
document.addEventListener("click", ({ target, detail }) => {
  if (detail && target.matches("#workbench [type=radio]")) target.blur();
});

// A closed dialog gives the focus back to its button, where Enter would open it again.
document.addEventListener("close", () => {
  if (document.activeElement.matches("[data-opens]")) document.activeElement.blur();
}, true);

// An excluded case needs no answers, only a cause.
document.addEventListener("change", ({ target }) => {
  if (target.name !== "excluded") return;
  if (target.checked) moveTo(questions().at(-1));
  else moveToFirstUnanswered();
});

for (const type of ["focusin", "pointerdown"]) {
  document.addEventListener(type, ({ target }) => moveTo(target.closest?.("#workbench .question"), { scroll: false }));
}
