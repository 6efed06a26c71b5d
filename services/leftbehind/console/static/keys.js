// One key for each element that has data-key. J and K otherwise walk those that have data-card.

import { leave, turn } from "./turns.js";

const FIELDS = "input:not([type=range]), select, textarea";
const elementFor = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

function press(element) {
  element.closest(".finder")?.setAttribute("open", "");
  if (element.matches("input")) return element.focus();
  if (element.matches("a:not([data-swap] a.item)")) leave();
  element.click();
  if (element.matches("summary")) element.parentElement.querySelector("[open] select")?.focus();
  // What was typed ahead was meant for the field.
  if (document.activeElement.matches("details select")) turn.waiting = [];
}

function walk(step) {
  const cards = [...document.querySelectorAll("[data-card]")];
  const place = cards.indexOf(document.activeElement);
  cards[place < 0 ? 0 : place + step]?.focus();
}

function act(key) {
  const element = elementFor(key);
  if (element) press(element);
  else if (key === "j" || key === "k") walk(key === "j" ? 1 : -1);
}

export function enableKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !event.key) return;
    const { target } = event;
    if (target.matches(FIELDS)) {
      if (event.key === "Escape") target.blur();
      if (event.key === "Enter" && target.matches("select")) {
        event.preventDefault();
        target.form.requestSubmit();
      }
      return;
    }
    const key = event.key.toLowerCase();
    const element = elementFor(key);
    if (element) event.preventDefault();
    // A key that is held down must not decide one case after another.
    if (turn.isLeaving || (element && event.repeat)) return;
    const wantsNote = element?.matches("input") && !turn.waiting.some((each) => each.key === "r");
    if (turn.isBusy && !wantsNote) turn.waiting.push(Object.assign(() => act(key), { key }));
    else act(key);
  });
  addEventListener("pageshow", () => (turn.isLeaving = false));
}
