// Sends forms without leaving the page, so that a refusal loses nothing that was typed or drawn.

export function say(id, text) {
  const banner = document.getElementById(id);
  banner.textContent = text;
  banner.hidden = !text;
}

export async function call(address, options = {}) {
  let response;
  try {
    const headers = { "x-requested-with": "fetch" };
    response = await fetch(address, { ...options, headers, signal: AbortSignal.timeout(30000) });
  } catch {
    throw new Error("The console does not answer. Check your connection, or reload the page.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The console answered ${response.status}. Try again, or reload the page.`);
}

export function sendFormsInPlace() {
  let isSending = false;
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.method !== "post" || "plain" in form.dataset) return;
    event.preventDefault();
    if (isSending) return;
    const body = new URLSearchParams(new FormData(form, event.submitter));
    isSending = true;
    form.ariaBusy = "true";
    try {
      const { location: next } = await (await call(form.action, { method: "POST", body })).json();
      location.replace(next);
    } catch (error) {
      say("problem", error.message);
      isSending = false;
      form.ariaBusy = null;
    }
  });
}
