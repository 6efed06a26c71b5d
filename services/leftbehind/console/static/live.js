// Keeps a page as the server would now render it. A part with data-live is mended child by child,
// and one with data-swap is replaced whole.

import { call, say } from "./server.js";
import { inTurn, turn } from "./turns.js";
import { enableViewer } from "./viewer.js";

const PAUSE_MS = 2000;
const HIDDEN_PAUSE_MS = 15000;
// So that a key that was meant for the case as it was does not decide it as it is.
const NOTICING_MS = 1000;

const partsOf = (page, kind) => [...page.querySelectorAll(`[data-${kind}]`)];
// As they came, before anything was typed, opened or slid.
const rendered = new Map(partsOf(document, "swap").map((part) => [part.id, part.outerHTML]));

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

function swap(part, fresh) {
  if (rendered.get(part.id) === fresh.outerHTML) return false;
  rendered.set(part.id, fresh.outerHTML);
  part.replaceWith(fresh);
  fresh.querySelectorAll("[data-viewer]").forEach(enableViewer);
  return true;
}

async function load(address) {
  const page = new DOMParser().parseFromString(await (await call(address)).text(), "text/html");
  if (!page.querySelector("[data-live]")) throw new Error("Reload the page to sign in again.");
  return page;
}

// True if a part was swapped.
function show(page) {
  document.title = page.title;
  for (const part of partsOf(document, "live")) update(part, page.getElementById(part.id));
  return partsOf(document, "swap").filter((part) => swap(part, page.getElementById(part.id))).length > 0;
}

export async function showInPlace(address) {
  show(await load(address));
  history.replaceState(null, "", address);
  say("problem", "");
  say("changed", "");
}

async function refresh() {
  const { count } = turn;
  const page = await load(document.querySelector("[data-address]")?.dataset.address ?? location.href);
  if (turn.isBusy || turn.count !== count || !show(page)) return;
  say("changed", "This case has just changed.");
  await inTurn(async () => {
    await new Promise((resolve) => setTimeout(resolve, NOTICING_MS));
    turn.waiting = [];
  });
}

export function keepLive() {
  if (!document.querySelector("[data-live]")) return;
  // The inbox's title counts its cases, but a case that nobody sees must not count as viewed.
  const isCase = Boolean(document.querySelector("#log"));
  let timer;
  const schedule = (milliseconds) => {
    clearTimeout(timer);
    timer = setTimeout(round, milliseconds);
  };
  async function round() {
    try {
      if (!turn.isBusy && !(isCase && document.hidden)) await refresh();
      say("offline", "");
    } catch (error) {
      say("offline", `This page is not up to date. ${error.message}`);
    }
    schedule(document.hidden ? HIDDEN_PAUSE_MS : PAUSE_MS);
  }
  document.addEventListener("visibilitychange", () => document.hidden || schedule(0));
  schedule(PAUSE_MS);
}
