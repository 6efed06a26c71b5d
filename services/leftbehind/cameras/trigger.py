"""The virtual trigger: empty, occupied and empty again is a ride. No I/O and no clock."""

import math
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from leftbehind.cameras.presence import ARRIVAL_SECONDS, Presence
from leftbehind.cameras.sights import Sight
from leftbehind.names import MAX_TAKE

# Somebody who is back this soon, and gone again this quickly, only leant back in. Neither may be
# long next to the ride itself.
RETURN_SECONDS, LEAN_SECONDS = 30, 15
# A camera that has shown nothing for this long has no say. If none has shown anything, a whole ride
# may have passed, so one is made of the photos on either side.
BLIND_SECONDS = 60
# A camera with no frame this recent gives no after photo.
STALE_SECONDS = 3
# For how long the photos are taken again for a verdict of `occupied`.
RETAKE_SECONDS = 300
_LONGEST_RETAKE_PAUSE_SECONDS = 10
# In grey levels, of a cell's mean. A live sensor in a moving car changes far more.
_FROZEN_LEVELS = 0.5


@dataclass(frozen=True)
class Step:
    """A ride's start, with take 0 and the before photos, or an end, with the after photos."""

    ride_id: str
    number: int
    cameras: tuple[str, ...]
    take: int = 0
    photos: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def phase(self) -> Literal["before", "after"]:
        return "after" if self.take else "before"


class Trigger:
    def __init__(self, vehicle_id: str, cameras: Iterable[str], last: Step | None = None) -> None:
        """`last` is the latest step of an earlier run, whose ride may still be under way."""
        # The vehicle's highest ride number that the server knows of.
        self.counted_elsewhere = 0
        self._vehicle_id = vehicle_id
        self._last = last
        self._is_under_way = last is not None and last.take == 0
        self.presences = {name: Presence(self._is_under_way) for name in sorted(cameras)}
        self._start_seconds, self._end_seconds, self._take_seconds = 0.0, -math.inf, -math.inf
        # Since when somebody has been there who may only be leaning back in.
        self._return_seconds: float | None = None
        self._next_befores: dict[str, Sight] = {}
        self._befores: dict[str, tuple[Sight, bytes]] = {}
        self._alive: set[str] = set()
        self._somebody_remains = False
        self._awaited: Step | None = None

    def look(self, seconds: float, sights: Mapping[str, Sight]) -> list[Step]:
        """Takes each camera's new sight, if it has one. `seconds` starts from 0."""
        if self._return_seconds is None:
            self._next_befores = {n: s for n, p in self.presences.items() if (s := p.before())}
        last_seen = max(presence.seen_seconds for presence in self.presences.values())
        for name, sight in sights.items():
            self.presences[name].see(sight)
            if name in self._befores and sight.changed_share(
                self._befores[name][0], _FROZEN_LEVELS
            ):
                self._alive.add(name)
        if seconds - self._end_seconds > RETAKE_SECONDS:
            self._awaited, self._somebody_remains = None, False

        heard = [
            p for p in self.presences.values() if seconds - max(p.seen_seconds, 0) < BLIND_SECONDS
        ]
        is_occupied = any(presence.is_occupied for presence in heard)
        is_empty = not is_occupied and any(presence.is_clear for presence in heard)
        if self._is_under_way:
            return [self._end(seconds)] if is_empty else []
        if self._return_seconds is not None:
            return self._follow_return(seconds, self._return_seconds, is_empty)
        if is_occupied:
            return self._arrive(seconds)
        if is_empty and self._next_befores and seconds - last_seen >= BLIND_SECONDS:
            for presence in self.presences.values():
                presence.is_occupied = presence.is_clear
            return [self._start(seconds)]
        if self._somebody_remains and is_empty and self._last is not None:
            pause_seconds = min(1 + self._last.take, _LONGEST_RETAKE_PAUSE_SECONDS)
            if seconds - self._take_seconds >= pause_seconds:
                return [self._take(seconds)]
        return []

    def finish(self, seconds: float) -> list[Step]:
        """For the end of a recording, which cannot wait to see whether the cabin stays empty."""
        return [self._take(seconds)] if self._is_under_way or self._return_seconds else []

    @property
    def awaited(self) -> Step | None:
        """The step whose verdict could still call for a retake."""
        return self._awaited

    def hear(self, step: Step, is_occupied: bool) -> None:
        """The comparison of two photos can see somebody whom the classifier has missed."""
        if step is self._awaited:
            self._awaited, self._somebody_remains = None, is_occupied

    def _arrive(self, seconds: float) -> list[Step]:
        ride_seconds = self._end_seconds - self._start_seconds
        if self._somebody_remains:
            self._is_under_way = True
        elif self._awaits_takes() and seconds - self._end_seconds < min(
            RETURN_SECONDS, ride_seconds
        ):
            self._return_seconds = seconds - ARRIVAL_SECONDS
        else:
            return [self._start(seconds - ARRIVAL_SECONDS)]
        return []

    def _follow_return(self, seconds: float, since: float, is_empty: bool) -> list[Step]:
        stay_seconds = max(p.person_seconds for p in self.presences.values()) - since
        if stay_seconds > min(LEAN_SECONDS, (self._end_seconds - self._start_seconds) / 2):
            return [self._start(since)]
        return [self._take(seconds)] if is_empty else []

    def _awaits_takes(self) -> bool:
        return self._last is not None and self._last.take < MAX_TAKE

    def _start(self, seconds: float) -> Step:
        number = max(self._last.number if self._last else 0, self.counted_elsewhere) + 1
        self._is_under_way, self._start_seconds, self._return_seconds = True, seconds, None
        self._awaited, self._somebody_remains = None, False
        self._befores = {n: (sight, sight.frame.photo()) for n, sight in self._next_befores.items()}
        self._alive.clear()
        # The random part keeps ids apart if the count is ever lost.
        ride_id = f"{self._vehicle_id[:90]}-{number}-{secrets.token_hex(3)}"
        self._last = Step(ride_id, number, tuple(self.presences))
        return replace(self._last, photos={n: photo for n, (_, photo) in self._befores.items()})

    def _end(self, seconds: float) -> Step:
        self._end_seconds = max(
            self._start_seconds, *(p.person_seconds for p in self.presences.values())
        )
        return self._take(seconds)

    def _take(self, seconds: float) -> Step:
        assert self._last is not None
        self._last = replace(self._last, take=min(self._last.take + 1, MAX_TAKE))
        self._is_under_way, self._return_seconds, self._somebody_remains = False, None, False
        self._take_seconds = seconds
        photos = {}
        for name in set(self._last.cameras) & set(self.presences):
            if photo := self._after_photo(name, seconds, is_retake=self._last.take > 1):
                photos[name] = photo
        step = replace(self._last, photos=photos)
        self._awaited = step if self._awaits_takes() else None
        return step

    def _after_photo(self, name: str, seconds: float, is_retake: bool) -> bytes | None:
        """The before photo's own bytes tell the server that a camera is frozen."""
        presence, (_, before) = self.presences[name], self._befores.get(name, (None, None))
        sight = presence.after()
        if (
            sight is None
            or presence.latest is None
            or seconds - presence.latest.seconds > STALE_SECONDS
        ):
            # Its earlier take must not stand for this one.
            return before if is_retake else None
        presence.restart_befores(sight)
        if before is not None and name not in self._alive:
            return before
        photo = sight.frame.photo()
        # A video's compression can give an unchanged cabin the very same pixels twice.
        return photo + b"\0" if photo == before else photo
