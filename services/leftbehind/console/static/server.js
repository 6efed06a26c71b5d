// Calls the console, and shows what went wrong.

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
