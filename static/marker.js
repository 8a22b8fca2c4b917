// The marker: which question the answer keys go to.
const questions = () => [...document.querySelectorAll("#workbench form[data-draft] .question")];
const isAnswered = (question) => question.querySelector("input:checked") !== null;
export const current = () => document.querySelector("#workbench .question.current");

// Evidence is for the question that was just answered, though the marker has moved on from it.
export const citing = () => document.querySelector("#workbench .question.citing");

function cite(question) {
  citing()?.classList.remove("citing");
  question.classList.add("citing");
}

// An excluded case needs no answers, only a cause.
function firstMissing(inOrder) {
  const needed = document.querySelector("#workbench [name=excluded]:checked") ? questions().slice(-1) : inOrder;
  return needed.find((question) => !isAnswered(question));
}

export const isAllAnswered = () => !firstMissing(questions());

function moveTo(question, { scroll = true } = {}) {
  if (!question) return;
  current()?.classList.remove("current");
  question.classList.add("current");
  cite(question);
  if (scroll) question.scrollIntoView({ block: "nearest" });
}

export function moveToFirstUnanswered() {
  moveTo(firstMissing(questions()) ?? questions()[0], { scroll: false });
}

export function moveBy(step) {
  moveTo(questions()[questions().indexOf(current()) + step]);
}

export function moveOn() {
  const answered = current();
  const later = questions().slice(questions().indexOf(current()) + 1);
  const unanswered = firstMissing([...later, ...questions()]);
  const missingText = current().form.querySelector("input[type=text]:invalid");
  if (!unanswered && missingText) missingText.focus();
  else moveTo(unanswered ?? later[0]);
  cite(answered);
}

document.addEventListener("change", ({ target }) => {
  if (target.name !== "excluded") return;
  if (target.checked) moveTo(questions().at(-1));
  else moveToFirstUnanswered();
});

for (const type of ["focusin", "pointerdown"]) {
  document.addEventListener(type, ({ target }) => moveTo(target.closest?.("#workbench .question"), { scroll: false }));
}
