// One change at a time. Keys that are pressed during one wait for it, so none acts on a stale page.

export const turn = { count: 0, isBusy: false, isLeaving: false, waiting: [] };

export async function inTurn(work, onFailure) {
  if (turn.isBusy || turn.isLeaving) return;
  turn.count += 1;
  turn.isBusy = true;
  document.body.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    turn.waiting = [];
    onFailure(error);
  }
  turn.isBusy = false;
  document.body.ariaBusy = null;
  while (turn.waiting.length && !turn.isBusy) turn.waiting.shift()();
}

// The user may yet choose to stay, of which no event tells.
export function leave() {
  turn.isLeaving = true;
  turn.waiting = [];
  setTimeout(() => (turn.isLeaving = false), 3000);
}
