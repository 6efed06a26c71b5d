// Sends forms without leaving the page, so that a refusal loses nothing that was typed or drawn.

import { showInPlace } from "./live.js";
import { call, say } from "./server.js";
import { inTurn, leave } from "./turns.js";

const unsaved = new Set();
const complain = (error) => say("problem", error.message);

async function goTo(address) {
  const isSameCase = new URL(address, location).pathname === location.pathname;
  if (isSameCase && document.querySelector("[data-swap]")) return showInPlace(address);
  leave();
  location.replace(address);
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const answer = await (await call(form.action, { method: "POST", body })).json();
  unsaved.delete(form);
  if (form.id === "note") form.reset();
  if (form.contains(document.activeElement)) document.activeElement.blur();
  await goTo(answer.location);
}

export function sendFormsInPlace() {
  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (form.method !== "post" || "plain" in form.dataset) return;
    event.preventDefault();
    inTurn(() => send(form, submitter), complain);
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-swap] a.item");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    inTurn(() => showInPlace(link.href), complain);
  });
  document.addEventListener("input", ({ target }) => {
    if (target.form?.matches("[data-guard]")) unsaved.add(target.form);
  });
  addEventListener("beforeunload", (event) => {
    const isChanged = (field) => field.matches("input") && field.value !== field.defaultValue;
    if ([...unsaved].some((form) => form.isConnected && [...form.elements].some(isChanged))) {
      event.preventDefault();
    }
  });
}
