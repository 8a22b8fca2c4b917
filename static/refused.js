// Many forms are refused with a message on a freshly drawn page. This puts back what was entered in them.
// It also keeps the unsaved ticks of a form with `data-keeps-ticks` while another form on its page is sent.
import { withStorage } from "./drafts.js";

const KEY = "jurat.entered";
const TICKS = "jurat.ticks";
const NEVER_KEPT = ["hidden", "password", "file", "submit", "button"];

const fieldsOf = (form) => [...form.elements].filter(({ name, type }) => name && !NEVER_KEPT.includes(type));
const isTick = (field) => ["radio", "checkbox"].includes(field.type);
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);

// Rows of a list may share an address and fields, and differ only in their place.
function placeOf(form) {
  const addressOf = (one) => new URL(one.getAttribute("action") ?? "", location.href).pathname;
  const alike = [...document.forms].filter((other) => addressOf(other) === addressOf(form));
  return `${addressOf(form)} ${alike.indexOf(form)}`;
}

function remember(key, form) {
  // Only the ticks that were changed: the others may have been changed by someone else since.
  const fields = fieldsOf(form).filter((field) => !isTick(field) || field.checked !== field.defaultChecked);
  const values = fields.map((field) => [nameOf(field), isTick(field) ? field.checked : field.value]);
  withStorage(() => sessionStorage.setItem(key, JSON.stringify({ place: placeOf(form), values })));
}

function putBack(key, isWanted) {
  const entered = JSON.parse(sessionStorage.getItem(key));
  sessionStorage.removeItem(key);
  if (!entered?.values.length || !isWanted) return;
  const form = [...document.forms].find((one) => placeOf(one) === entered.place);
  if (!form) return;
  const values = new Map(entered.values);
  for (const field of fieldsOf(form).filter((one) => values.has(nameOf(one)))) {
    field[isTick(field) ? "checked" : "value"] = values.get(nameOf(field));
  }
  form.closest("details")?.setAttribute("open", "");
  form.querySelector("[data-unsaved]")?.removeAttribute("hidden");
}

document.addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented || form.method !== "post") return;
  remember(KEY, form);
  const other = document.querySelector("form[data-keeps-ticks]");
  if (other && other !== form) remember(TICKS, other);
});

withStorage(() => {
  putBack(KEY, document.querySelector(".notice.error[role=status]"));
  putBack(TICKS, true);
});
