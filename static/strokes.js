// What a key stroke means, under any keyboard layout and input method.

// What these places give on a US keyboard, without Shift and with it.
const SIGNS_AT = { Comma: ",<", Period: ".>", Slash: "/?" };

// A Latin letter, a digit or one of those signs counts as itself, wherever the layout puts it. For anything else,
// it is the key's place that counts. Russian has its own full stop and comma in the place of / and ?.
export function nameOf({ key, code, shiftKey }) {
  const isInPlaceOfSlash = code === "Slash" && [".", ","].includes(key);
  if (/^[a-z\d,.<>/?]$/i.test(key) && !isInPlaceOfSlash) return key.toLowerCase();
  return SIGNS_AT[code]?.[Number(shiftKey)] ?? code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase() ?? key;
}

// Safari ends a composition before the key that ended it goes down. Only this code then tells that key apart.
const TAKEN_BY_INPUT_METHOD = 229;

// While someone composes Chinese, say, the keys are the input method's. No other listener hears of them,
// and neither does Enter send a form, nor Escape close a dialog.
addEventListener("keydown", (event) => {
  if (!event.isComposing && event.keyCode !== TAKEN_BY_INPUT_METHOD) return;
  event.stopImmediatePropagation();
  if (["Enter", "Escape"].includes(event.key)) event.preventDefault();
}, true);

// As `input`, but never for letters that are still being composed.
export function onTyped(listener) {
  document.addEventListener("input", (event) => event.isComposing || listener(event));
  document.addEventListener("compositionend", listener);
}

// In a number field, Chromium drops every decimal sign but that of its own menus, so 0,5 would become 5.
const pageWritesComma = (0.5).toLocaleString(document.documentElement.lang).includes(",");
addEventListener("beforeinput", (event) => {
  const { target, data, isComposing } = event;
  if (target.type !== "number" || !data || isComposing) return;
  // Elsewhere a comma sets off thousands, but never after a lone 0.
  const isDecimal = pageWritesComma || /^-?0?[,，]/.test(target.value + data);
  const plain = data.replace(isDecimal ? /[,，。]/g : /。/g, ".");
  if (plain === data) return;
  event.preventDefault();
  document.execCommand("insertText", false, plain);
});
