// Takes photos that are dropped anywhere on the page, and compares them once there are two.

import { say } from "./server.js";

export function enableDrop(form) {
  const inputs = [...form.querySelectorAll("input[type=file]")];
  const mostBytes = Number(form.dataset.drop);

  function taken(input) {
    const [file] = input.files;
    const isTooLarge = file?.size > mostBytes;
    say("problem", isTooLarge ? `${file.name} is over the limit of ${mostBytes >> 20} MB.` : "");
    if (isTooLarge) input.value = "";
    const preview = input.parentElement.querySelector("img");
    URL.revokeObjectURL(preview.src);
    preview.hidden = true;
    preview.onload = () => (preview.hidden = false);
    if (input.files.length) preview.src = URL.createObjectURL(file);
  }

  // Names that say which is which count first, then the files' times.
  function inOrder(files) {
    const rank = ({ name }) => /after/i.test(name) - /before/i.test(name);
    return files.sort((one, other) => rank(one) - rank(other) || one.lastModified - other.lastModified);
  }

  for (const input of inputs) input.addEventListener("change", () => taken(input));
  form.addEventListener("submit", () => (form.ariaBusy = "true"));
  addEventListener("pageshow", () => (form.ariaBusy = null));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      event.preventDefault();
      form.classList.toggle("dragging", kind === "dragover");
    });
  }
  document.addEventListener("drop", ({ target, dataTransfer }) => {
    const files = inOrder([...dataTransfer.files]);
    if (files.length > 2) return say("problem", "Drop one photo or two.");
    const aimed = target.closest?.(".drop")?.querySelector("input");
    const alone = aimed ?? inputs.find((input) => !input.files.length) ?? inputs[1];
    files.forEach((file, place) => {
      const input = files.length === 2 ? inputs[place] : alone;
      const holder = new DataTransfer();
      holder.items.add(file);
      input.files = holder.files;
      taken(input);
    });
    if (files.length && form.checkValidity()) form.requestSubmit();
  });
}
