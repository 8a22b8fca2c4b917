// Selections as evidence. The server gives each run of text its offset in the stored text (data-at).
// Offsets count code points, where the DOM counts UTF-16 units.
import { cursor } from "./cursor.js";

const MAX_QUOTE = 5000;
const codePoints = (text) => [...text].length;
const units = (text, points) => [...text].slice(0, Math.max(points, 0)).join("").length;
const runsOf = ({ field, part }) => [...document.querySelectorAll(`[data-field="${CSS.escape(field)}"][data-part="${Number(part)}"] [data-at]`)];

// The selected part of one passage, turn or answer. Of a selection that runs over several, the first.
export function selectedText() {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  let found = null;
  let previous = null;
  for (const run of document.querySelectorAll("[data-field] [data-at]")) {
    const node = run.firstChild;
    if (!range.intersectsNode(node) || !run.checkVisibility()) continue;
    const from = node === range.startContainer ? range.startOffset : 0;
    const to = node === range.endContainer ? range.endOffset : node.length;
    const { field, part } = run.closest("[data-field]").dataset;
    if (from === to) continue;
    if (found && (found.field !== field || found.part !== Number(part))) break;
    const at = Number(run.dataset.at);
    found ??= { field, part: Number(part), start: at + codePoints(node.data.slice(0, from)), quote: "" };
    found.quote += (previous && previous.nextSibling !== run ? " " : "") + node.data.slice(from, to);
    found.end = at + codePoints(node.data.slice(0, to));
    previous = run;
  }
  return found;
}

// All that was said or done at the cursor, without what is folded and what a tool gave back.
function textsAtCursor() {
  const parts = [...(cursor()?.querySelectorAll("[data-field]:has([data-at])") ?? [])];
  const own = parts.filter((part) => !part.closest(".result, [data-fold=thought]"));
  return own.map((part) => {
    const runs = [...(part.querySelector(".source") ?? part).querySelectorAll("[data-at]")];
    const start = Number(runs[0].dataset.at);
    const end = Math.min(Number(runs.at(-1).dataset.at) + codePoints(runs.at(-1).textContent), start + MAX_QUOTE);
    const quote = runs.map((run) => run.textContent).join(" ").slice(0, 300).toWellFormed();
    return { field: part.dataset.field, part: Number(part.dataset.part), start, end, quote };
  });
}

function highlight(evidence, name = "evidence") {
  const ranges = [];
  for (const { start, end, ...place } of evidence) {
    for (const run of runsOf(place)) {
      const at = Number(run.dataset.at);
      const range = new Range();
      range.setStart(run.firstChild, units(run.textContent, start - at));
      range.setEnd(run.firstChild, units(run.textContent, end - at));
      if (!range.collapsed) ranges.push(range);
    }
  }
  CSS.highlights?.set(name, new Highlight(...ranges));
}

export function setUpEvidence(form) {
  // The parser splits a very long run into several text nodes.
  document.querySelector(".case")?.normalize();
  const store = form?.elements.evidence;
  highlight(JSON.parse(document.querySelector("[data-quoted]")?.dataset.quoted || "[]"), "quoted");
  if (!store) return highlight(JSON.parse(document.querySelector("[data-marked]")?.dataset.marked || "[]"));

  let evidence;
  const show = () => {
    evidence = JSON.parse(store.value);
    for (const question of form.querySelectorAll("[data-criterion]")) {
      const own = evidence.filter(({ criterion }) => criterion === question.dataset.criterion);
      question.querySelector(".quotes").replaceChildren(...own.map(quoteOf));
    }
    highlight(evidence);
  };
  const change = (changed) => {
    store.value = JSON.stringify(changed);
    form.dispatchEvent(new Event("input"));
  };
  const quoteOf = (item) => {
    const line = document.getElementById("quote").content.firstElementChild.cloneNode(true);
    line.querySelector("q").textContent = item.quote;
    line.querySelector("q").dir = runsOf(item).findLast((run) => run.dataset.at <= item.start)?.closest("[dir]").dir ?? "auto";
    line.querySelector("button").addEventListener("click", () => change(evidence.filter((other) => other !== item)));
    return line;
  };

  for (const button of form.querySelectorAll(".mark")) {
    // A press elsewhere would clear the selection before the click.
    button.addEventListener("pointerdown", (event) => event.preventDefault());
    button.addEventListener("click", () => {
      const selected = selectedText();
      const { criterion } = button.closest("[data-criterion]").dataset;
      const isNew = (item) => !evidence.some((other) => ["criterion", "field", "part", "start", "end"].every((key) => other[key] === item[key]));
      change([...evidence, ...(selected ? [selected] : textsAtCursor()).map((text) => ({ criterion, ...text })).filter(isNew)]);
      getSelection().removeAllRanges();
    });
  }
  // It comes from the form itself when evidence changes, or a draft is brought back.
  form.addEventListener("input", ({ target }) => target === form && show());
  show();
}

// Checking a claim means finding it in the passages, so the words of a selected one are marked there.
function echo(claim) {
  const words = new Set(claim.toLowerCase().match(/[\p{L}\p{M}]{4,}|\p{N}+/gu));
  const ranges = [];
  for (const run of words.size ? document.querySelectorAll("[data-field=context] [data-at], [data-field=reference] [data-at]") : []) {
    for (const { 0: word, index } of run.textContent.matchAll(/[\p{L}\p{M}]+|\p{N}+/gu)) {
      if (!words.has(word.toLowerCase())) continue;
      const [startContainer, endContainer] = [run.firstChild, run.firstChild];
      ranges.push(new StaticRange({ startContainer, endContainer, startOffset: index, endOffset: index + word.length }));
    }
  }
  CSS.highlights?.set("echo", new Highlight(...ranges.slice(0, 2000)));
}

document.addEventListener("selectionchange", () => {
  const selected = selectedText();
  document.body.classList.toggle("selecting", selected !== null);
  echo(selected && !["context", "reference"].includes(selected.field) ? selected.quote : "");
});
