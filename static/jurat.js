import { setUpConversations } from "./conversation.js";
import { forgetSentDraft, keepDraft } from "./drafts.js";
import { setUpEvidence } from "./evidence.js";
import { takeKeysTypedAhead } from "./keys.js";
import { moveToFirstUnanswered } from "./marker.js";
import "./refused.js";
import "./scrolling.js";
import "./stepping.js";
import "./tags.js";

// The server writes times in this zone.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
document.cookie = `jurat_zone=${timeZone}; path=/; max-age=31536000; samesite=lax`;

// htmx leaves the page as it is when a request fails. Say so, or a vote would seem to have been sent.
const showTrouble = (shown) => {
  for (const id of ["trouble", "disk-full"]) document.getElementById(id).hidden = id !== shown;
};
function fail({ detail }) {
  showTrouble(detail.xhr?.status === 507 ? "disk-full" : "trouble");
  takeKeysTypedAhead({ refused: true });
}
document.addEventListener("htmx:sendError", fail);
document.addEventListener("htmx:timeout", fail);
document.addEventListener("htmx:responseError", ({ detail }) => {
  // Signing in again in another tab outdates this page's form token. The draft survives the reload.
  if (detail.xhr.status === 403) location.reload();
  else fail({ detail });
});

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-opens], [data-closes], [data-raw], [data-copies], [data-focuses]");
  if (!control) return;
  const { opens, closes, raw, copies, focuses } = control.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) control.closest("dialog").close();
  if (raw !== undefined) showRaw(!document.body.classList.contains("raw"));
  if (focuses) document.getElementById(focuses)?.focus();
  if (copies) {
    const field = document.getElementById(copies);
    field.select();
    navigator.clipboard?.writeText(field.value);
  }
});

document.addEventListener("change", ({ target }) => {
  const { maxBytes, tooLarge } = target.dataset;
  if (maxBytes) target.setCustomValidity(target.files[0]?.size > Number(maxBytes) ? tooLarge : "");
});

function showRaw(raw) {
  document.body.classList.toggle("raw", raw);
  document.querySelector("[data-raw]")?.setAttribute("aria-pressed", raw);
}

function setUp() {
  const form = document.querySelector("form[data-draft]");
  if (form) keepDraft(form);
  forgetSentDraft(form);
  setUpEvidence(form);
  setUpConversations();
  moveToFirstUnanswered();
  showRaw(document.body.classList.contains("raw"));
}

// htmx would give the focus back to the next case's note, where the answer keys do nothing.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.shouldSwap && detail.target.id === "workbench") document.activeElement.blur();
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  showTrouble(null);
  if (target.id !== "workbench") return;
  setUp();
  takeKeysTypedAhead({ refused: target.querySelector(".notice.error") !== null });
});
setUp();
