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
# At night, the cabin may be lit and empty only until the door shuts.
LEAST_LIT_SECONDS = 0.6
# The before photo is one to two times this old, so that a bag that is put in first is not in it.
LEAD_SECONDS = 20
# Sights further apart than this have a gap between them, and the second speaks for a glimpse.
GAP_SECONDS, GLIMPSE_SECONDS = 2.5, 0.3
# A live sensor never gives the very same picture for this long.
FROZEN_SECONDS = 30
CHOICES = 3


class Presence:
    def __init__(self, is_occupied: bool = False) -> None:
        self.is_occupied = is_occupied
        self.latest: Sight | None = None
        # When the cabin was last seen at all, and a person in it, and when the picture changed.
        self.seen_seconds = self.person_seconds = self.changed_seconds = -math.inf
        self._evidence = 0.0
        # The latest unbroken run of empty sights: how long it is, and its end.
        self._empty_seconds = 0.0
        self._empty: deque[Sight] = deque(maxlen=CHOICES)
        self._occupied: deque[Sight] = deque(maxlen=2 * CHOICES)
        self._befores: deque[Sight] = deque(maxlen=2)

    def see(self, sight: Sight) -> None:
        """A sight that shows nothing, in a tunnel or behind a coat, leaves all as it is."""
        earlier, self.latest = self.latest, sight
        if earlier is None or sight.digest != earlier.digest:
            self.changed_seconds = sight.seconds
        step = sight.seconds - self.seen_seconds
        if sight.fault is not None:
            if self.is_occupied and step >= DEPARTURE_SECONDS and self._left_before_dark():
                self.forget_passenger()
        elif not self.is_frozen:
            if step > GAP_SECONDS or (earlier is not None and earlier.fault is not None):
                self._break_run()
                step = GLIMPSE_SECONDS
            self.seen_seconds = sight.seconds
            (self._see_person if sight.is_occupied else self._see_nobody)(sight, step)

    @property
    def is_frozen(self) -> bool:
        latest = self.latest
        return latest is not None and latest.seconds - self.changed_seconds >= FROZEN_SECONDS

    def empty_for(self, seconds: float) -> float:
        """For how long it has been seeing nobody, if it did so just before that time."""
        is_recent = seconds - self.seen_seconds <= GAP_SECONDS + DEPARTURE_SECONDS
        return self._empty_seconds if is_recent and not self.is_occupied else 0

    def before(self) -> Sight | None:
        return self._befores[0] if self._befores else None

    def after(self, seconds: float) -> Sight | None:
        """A dark one will do, since its analysis then names the fault."""
        if self.latest is None or seconds - self.latest.seconds > GAP_SECONDS:
            return None
        return best(self._empty) if self.empty_for(seconds) else self.latest

    def forget_passenger(self) -> None:
        self.is_occupied, self._evidence = False, 0
        self._occupied.clear()

    def restart_befores(self, after: Sight | None) -> None:
        """What the last ride left must be in the next one's before photo."""
        self._befores.clear()
        if after is not None and after.fault is None and not after.is_occupied:
            self._befores.append(after)

    def _see_person(self, sight: Sight, step: float) -> None:
        self.person_seconds = sight.seconds
        self._evidence = min(self._evidence + step, ARRIVAL_SECONDS)
        self.is_occupied |= self._evidence > 0.95 * ARRIVAL_SECONDS
        self._occupied.append(sight)
        self._break_run()

    def _see_nobody(self, sight: Sight, step: float) -> None:
        self._evidence = max(self._evidence - step / 2, 0)
        self._empty_seconds += step
        self._empty.append(sight)
        if self.is_occupied and self._empty_seconds >= self._seconds_to_depart(sight):
            self.forget_passenger()
        if not self.is_occupied and not self._evidence:
            self._keep_before(sight)

    def _break_run(self) -> None:
        self._empty_seconds = 0
        self._empty.clear()

    def _left_before_dark(self) -> bool:
        return self._empty_seconds >= LEAST_LIT_SECONDS and self._shows_departure(self._empty[-1])

    def _shows_departure(self, sight: Sight) -> bool:
        changes = (sight.changed_share(earlier) for earlier in self._occupied)
        return max(changes, default=1) >= LEAST_DEPARTURE_CHANGE

    def _seconds_to_depart(self, sight: Sight) -> float:
        if not self._shows_departure(sight):
            return UNSEEN_DEPARTURE_SECONDS
        return DEPARTURE_SECONDS + (0 if sight.is_settled else SETTLING_SECONDS)

    def _keep_before(self, sight: Sight) -> None:
        if not self._befores or sight.seconds - self._befores[-1].seconds >= LEAD_SECONDS:
            self._befores.append(best(self._empty))
        elif sight.seconds - self._befores[-1].seconds < ARRIVAL_SECONDS:
            # Such as a stream's first frame, whose exposure has yet to find itself.
            self._befores[-1] = best([self._befores[-1], sight])
