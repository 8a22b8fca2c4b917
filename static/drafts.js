// What someone has entered is kept in this browser until the server has taken it.
const PREFIX = "jurat.draft.";
const SENT = "jurat.sent";
const KEPT_MILLISECONDS = 7 * 24 * 60 * 60 * 1000;

// Storage can be switched off or full. Labeling then goes on without drafts.
export function withStorage(work) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

const fieldsOf = (form) => [...form.elements].filter(({ name }) => name && !["csrfmiddlewaretoken", "seen", "votes_cast"].includes(name));
const isTicked = (field) => ["radio", "checkbox"].includes(field.type);

function valuesOf(form) {
  const filled = fieldsOf(form).filter((field) => !isTicked(field) || field.checked);
  return Object.fromEntries(filled.map(({ name, value }) => [name, value]));
}

function fill(form, values) {
  for (const field of fieldsOf(form)) {
    if (isTicked(field)) field.checked = values[field.name] === field.value;
    else field.value = values[field.name] ?? field.value;
  }
  form.dispatchEvent(new Event("input"));
}

// A form that revises something stored opens on that. A draft would pass for it, so it is only offered,
// unless it has just been sent and did not get through.
function restore(form, key) {
  const draft = JSON.parse(localStorage.getItem(key));
  const offer = form.querySelector("[data-offers-draft]");
  if (!draft) return;
  if (!offer || sessionStorage.getItem(SENT) === key) return fill(form, draft.values);
  offer.hidden = false;
  offer.querySelector("button").addEventListener("click", () => fill(form, draft.values));
}

export function keepDraft(form) {
  const key = PREFIX + form.dataset.draft;
  const bench = form.closest("#workbench");
  // After a refusal the form holds what was refused, which is stored nowhere.
  const stored = "refused" in form.dataset ? null : JSON.stringify(valuesOf(form));
  form.addEventListener("input", () => {
    const values = valuesOf(form);
    const isChanged = JSON.stringify(values) !== stored;
    withStorage(() => {
      if (isChanged) localStorage.setItem(key, JSON.stringify({ at: Date.now(), values }));
      else localStorage.removeItem(key);
    });
    form.querySelector("[data-offers-draft]")?.remove();
    for (const words of bench.querySelectorAll("[data-if-changed]")) {
      words.dataset.ifUnchanged ??= words.textContent;
      words.textContent = isChanged ? words.dataset.ifChanged : words.dataset.ifUnchanged;
    }
  });
  withStorage(() => restore(form, key));
  // Skipping or flagging ends a draft too.
  bench.addEventListener("submit", () => withStorage(() => sessionStorage.setItem(SENT, key)));
  for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
    bench.addEventListener(failure, () => withStorage(() => sessionStorage.removeItem(SENT)));
  }
  bench.querySelector("[data-discards]")?.addEventListener("click", () => withStorage(() => localStorage.removeItem(key)));
}

// A draft that was sent is done with once the server shows another case, or none. The sign-in page is neither.
export function forgetSentDraft(form) {
  withStorage(() => {
    const sent = sessionStorage.getItem(SENT);
    if (sent && document.querySelector("#workbench, .notice.success")) {
      if (sent !== PREFIX + form?.dataset.draft) localStorage.removeItem(sent);
      sessionStorage.removeItem(SENT);
    }
    for (const key of Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))) {
      if (Date.now() - JSON.parse(localStorage.getItem(key)).at > KEPT_MILLISECONDS) localStorage.removeItem(key);
    }
  });
}

// A comment has a draft of its own: it outlives a ruling, and a voter has no other form.
function keepComment() {
  const field = document.querySelector("textarea[data-keeps]");
  if (!field) return;
  const key = PREFIX + field.dataset.keeps;
  withStorage(() => {
    field.value = JSON.parse(localStorage.getItem(key))?.text ?? field.value;
  });
  field.addEventListener("input", () => withStorage(() => localStorage.setItem(key, JSON.stringify({ at: Date.now(), text: field.value }))));
  field.closest("#workbench").addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (detail.shouldSwap && detail.requestConfig.elt === field.form) withStorage(() => localStorage.removeItem(key));
  });
}

document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "workbench" && keepComment());
keepComment();
