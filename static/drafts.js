// What someone has entered is kept in this browser until the server has taken it.
const PREFIX = "jurat.draft.";
const SENT = "jurat.sent";
const KEPT_MILLISECONDS = 7 * 24 * 60 * 60 * 1000;

// Storage can be switched off or full. Labeling then goes on without drafts.
function withStorage(work) {
  try {
    work();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

const fieldsOf = (form) => [...form.elements].filter(({ name }) => name && !["csrfmiddlewaretoken", "seen", "votes_cast"].includes(name));
const isTicked = (field) => ["radio", "checkbox"].includes(field.type);

export function keepDraft(form) {
  const key = PREFIX + form.dataset.draft;
  withStorage(() => {
    const draft = JSON.parse(localStorage.getItem(key));
    for (const field of draft ? fieldsOf(form) : []) {
      if (isTicked(field)) field.checked = draft.values[field.name] === field.value;
      else field.value = draft.values[field.name] ?? field.value;
    }
  });
  form.addEventListener("input", () => {
    const filled = fieldsOf(form).filter((field) => !isTicked(field) || field.checked);
    const values = Object.fromEntries(filled.map(({ name, value }) => [name, value]));
    withStorage(() => localStorage.setItem(key, JSON.stringify({ at: Date.now(), values })));
  });
  // Skipping or flagging ends a draft too.
  const bench = form.closest("#workbench");
  bench.addEventListener("submit", () => withStorage(() => sessionStorage.setItem(SENT, key)));
  for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
    bench.addEventListener(failure, () => withStorage(() => sessionStorage.removeItem(SENT)));
  }
  // An amendment that was given up would otherwise come back, looking like the stored vote.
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
