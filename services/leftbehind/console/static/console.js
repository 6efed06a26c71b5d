import { enableDrawing } from "./drawing.js";
import { enableDrop } from "./drop.js";
import { sendFormsInPlace } from "./forms.js";
import { enableKeys } from "./keys.js";
import { keepLive } from "./live.js";
import { enableViewer } from "./viewer.js";

// The server words times, and reads those of a search, in the browser's time zone.
const zoneCookie = `leftbehind-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
const hasZone = () => document.cookie.split("; ").includes(zoneCookie);
if (!hasZone()) {
  document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;
  if (hasZone() && document.querySelector("footer") && !document.querySelector("#result")) {
    location.reload();
  }
}

// On a phone, the pictures come before the search.
if (matchMedia("(max-width: 32rem)").matches) {
  document.querySelector("[data-fold]")?.removeAttribute("open");
}
// A photo can be damaged, or have been deleted since the page was made.
const markBroken = (image) => image.closest?.(".stage")?.classList.add("broken");
document.addEventListener("error", ({ target }) => markBroken(target), true);
[...document.images].filter((image) => image.complete && !image.naturalWidth).forEach(markBroken);

enableKeys();
sendFormsInPlace();
keepLive();
document.querySelectorAll("[data-viewer]").forEach(enableViewer);
document.querySelectorAll("[data-drop]").forEach(enableDrop);
if (document.querySelector("[data-corners]")) enableDrawing();
