"""Whether one camera sees a passenger, steadied over time. No I/O and no clock."""

import math
from collections import deque

from leftbehind.cameras.sights import Sight, best

# A passenger counts after this much time in sight, of which time out of sight takes half back. So
# a flicker starts no ride, while somebody who is seen in two frames of five does.
ARRIVAL_SECONDS = 1
DEPARTURE_SECONDS = 2
# How much longer the after photo waits for the picture to settle.
SETTLING_SECONDS = 3
# Nobody leaves without changing the picture: more likely the classifier has lost a still sitter.
UNSEEN_DEPARTURE_SECONDS = 20
LEAST_DEPARTURE_CHANGE = 0.015
# The before photo is one to two times this old, so that a bag that is put in first is not in it.
LEAD_SECONDS = 5
# One sight speaks for no more time than this, however long the gap before it.
LONGEST_STEP_SECONDS = 0.5
CHOICES = 3


class Presence:
    def __init__(self, is_occupied: bool = False) -> None:
        self.is_occupied = is_occupied
        self.latest: Sight | None = None
        # When the cabin was last seen at all, and a person in it.
        self.seen_seconds = self.person_seconds = -math.inf
        self._evidence = 0.0
        self._empty_seconds = 0.0
        self._empty: deque[Sight] = deque(maxlen=CHOICES)
        self._occupied: deque[Sight] = deque(maxlen=2 * CHOICES)
        self._befores: deque[Sight] = deque(maxlen=2)

    def see(self, sight: Sight) -> None:
        """A sight that shows nothing, in a tunnel or behind a coat, leaves all as it is."""
        self.latest = sight
        if sight.fault is not None:
            self._empty.clear()
            return
        step = min(sight.seconds - self.seen_seconds, LONGEST_STEP_SECONDS)
        self.seen_seconds = sight.seconds
        if sight.is_occupied:
            self.person_seconds = sight.seconds
            self._evidence = min(self._evidence + step, ARRIVAL_SECONDS)
            self._empty_seconds = 0
            self._empty.clear()
            self._occupied.append(sight)
            self.is_occupied |= self._evidence == ARRIVAL_SECONDS
            return
        self._evidence = max(self._evidence - step / 2, 0)
        self._empty_seconds += step
        self._empty.append(sight)
        if self.is_occupied and self._empty_seconds >= self._seconds_to_depart(sight):
            self.is_occupied, self._evidence = False, 0
            self._occupied.clear()
            self._befores.clear()
        if not self.is_occupied and not self._evidence:
            self._keep_before(sight)

    @property
    def is_clear(self) -> bool:
        """Whether it sees the cabin well just now, and nobody in it."""
        return not self.is_occupied and bool(self._empty)

    def before(self) -> Sight | None:
        return self._befores[0] if self._befores else None

    def after(self) -> Sight | None:
        """A dark one will do, since its analysis then names the fault."""
        return best(self._empty) if self._empty else self.latest

    def restart_befores(self, after: Sight) -> None:
        """What the last ride left must be in the next one's before photo."""
        self._befores.clear()
        if after.fault is None and not after.is_occupied:
            self._befores.append(after)

    def _seconds_to_depart(self, sight: Sight) -> float:
        changes = [sight.changed_share(earlier) for earlier in self._occupied]
        if changes and max(changes) < LEAST_DEPARTURE_CHANGE:
            return UNSEEN_DEPARTURE_SECONDS
        return DEPARTURE_SECONDS + (0 if sight.is_settled else SETTLING_SECONDS)

    def _keep_before(self, sight: Sight) -> None:
        if not self._befores or sight.seconds - self._befores[-1].seconds >= LEAD_SECONDS:
            self._befores.append(best(self._empty))
        elif sight.seconds - self._befores[-1].seconds < ARRIVAL_SECONDS:
            # Such as a stream's first frame, whose exposure has yet to find itself.
            self._befores[-1] = best([self._befores[-1], sight])
