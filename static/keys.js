// Labeling and ruling from the keyboard. A control names its key in data-key, and is clicked for it.
const questions = () => [...document.querySelectorAll("#workbench form[data-draft] .question")];
const current = () => document.querySelector("#workbench .question.current");
const isAnswered = (question) => question.querySelector("input:checked") !== null;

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
  const unanswered = [...later, ...questions()].find((question) => !isAnswered(question));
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
  if (answer) {
    answer.click();
    moveOn();
  } else if (name === "j" || name === "k") moveBy(name === "j" ? 1 : -1);
  else if (name === "e") current()?.querySelector(".mark")?.click();
  else if (name === "Enter" && form && !target.closest("a, button, summary")) form.requestSubmit();
  else if (control) control.click();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (!document.getElementById("workbench") || event.isComposing || event.repeat || event.altKey) return;
  const dialog = document.querySelector("dialog[open]");
  if (target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      target.form.requestSubmit();
    } else if (event.key === "Escape" && !dialog) target.blur();
  } else if (event.ctrlKey || event.metaKey || document.querySelector("#workbench .htmx-request")) {
    // The browser's own shortcuts, or a key meant for a case that has not arrived yet.
  } else if (dialog) {
    if (document.querySelector(`[data-opens="${dialog.id}"]`).dataset.key === nameOf(event)) dialog.close();
  } else if (act(nameOf(event), target)) event.preventDefault();
});

// A closed dialog gives the focus back to its button, where Enter would open it again.
document.addEventListener("close", () => document.querySelector("#workbench form[data-draft]")?.focus({ preventScroll: true }), true);

for (const type of ["focusin", "pointerdown"]) {
  document.addEventListener(type, ({ target }) => moveTo(target.closest?.("#workbench .question"), { scroll: false }));
}
