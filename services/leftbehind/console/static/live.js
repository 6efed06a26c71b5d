// Keeps the parts that have data-live as the server would now render them.

import { call, say } from "./forms.js";

const PAUSE_MS = 2000;
const HIDDEN_PAUSE_MS = 15000;

// Children that have not changed stay as they are, so their pictures and the focus do too.
function update(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const kept = new Map([...part.children].map((child) => [child.outerHTML, child]));
  const wanted = [...fresh.children].map((child) => kept.get(child.outerHTML) ?? child);
  for (const child of [...part.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, place) => {
    if (part.children[place] !== child) part.insertBefore(child, part.children[place] ?? null);
  });
  if (focused && focused !== document.activeElement) {
    const path = (link) => link.href?.split("?")[0];
    const links = [...part.querySelectorAll("a")];
    const same = links.find((link) => link.href === focused.href);
    (same ?? links.find((link) => path(link) === path(focused)))?.focus({ preventScroll: true });
  }
}

async function refresh(parts) {
  const response = await call(parts[0].dataset.live || location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById(parts[0].id)) throw new Error("Reload the page to sign in again.");
  for (const part of parts) update(part, page.getElementById(part.id));
  if (page.title) document.title = page.title;
}

export function keepLive() {
  const parts = [...document.querySelectorAll("[data-live]")];
  if (!parts.length) return;
  let timer;
  const schedule = (milliseconds) => {
    clearTimeout(timer);
    timer = setTimeout(round, milliseconds);
  };
  async function round() {
    try {
      await refresh(parts);
      say("offline", "");
    } catch (error) {
      say("offline", `This page is not up to date. ${error.message}`);
    }
    schedule(document.hidden ? HIDDEN_PAUSE_MS : PAUSE_MS);
  }
  document.addEventListener("visibilitychange", () => document.hidden || schedule(0));
  schedule(PAUSE_MS);
}
