// One key for each element that has data-key. J and K otherwise walk those that have data-card.

function press(element) {
  element.closest(".finder")?.setAttribute("open", "");
  if (element.matches("input")) return element.focus();
  element.click();
  if (element.matches("summary")) element.parentElement.querySelector("[open] select")?.focus();
}

function walk(step) {
  const cards = [...document.querySelectorAll("[data-card]")];
  const place = cards.indexOf(document.activeElement);
  cards[place < 0 ? 0 : place + step]?.focus();
}

export function enableKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !event.key) return;
    const { target } = event;
    if (target.matches("input:not([type=range]), select, textarea")) {
      if (event.key === "Escape") target.blur();
      if (event.key === "Enter" && target.matches("select")) {
        event.preventDefault();
        target.form.requestSubmit();
      }
      return;
    }
    const key = event.key.toLowerCase();
    const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (element) {
      event.preventDefault();
      // A key that is held down must not decide one case after another.
      if (!event.repeat) press(element);
    } else if (key === "j" || key === "k") {
      walk(key === "j" ? 1 : -1);
    }
  });
}
