// Suggests the tags that this person has used before. They are fetched only once the field is in use.
import { onTyped } from "./strokes.js";

const BEFORE_LAST_TAG = /^.*[,;，、；،]\s*/;
let known = [];

// A browser matches suggestions against the whole field, so each begins with the tags already typed.
function suggest(field) {
  const typed = field.value.match(BEFORE_LAST_TAG)?.[0] ?? "";
  const unused = known.filter((tag) => !typed.toLowerCase().includes(tag.toLowerCase()));
  field.list?.replaceChildren(...unused.map((tag) => new Option("", typed + tag)));
}

document.addEventListener("focusin", async ({ target }) => {
  if (!target.dataset?.suggests) return;
  // Tagging goes on without suggestions when the server is away or the sign-in has expired.
  known = await fetch(target.dataset.suggests).then((reply) => reply.json()).then(({ tags }) => tags, () => known);
  suggest(target);
});
onTyped(({ target }) => target.dataset.suggests && suggest(target));
