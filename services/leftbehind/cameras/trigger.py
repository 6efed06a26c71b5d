"""The virtual trigger: empty, occupied and empty again is a ride. No I/O and no clock."""

import math
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from leftbehind.cameras.presence import ARRIVAL_SECONDS, Presence
from leftbehind.cameras.sights import Sight
from leftbehind.names import MAX_TAKE
from leftbehind.vision.sketch import agreement, sketch

# Somebody who is back this soon, and gone again this quickly, only leant back in. Neither may be
# long next to the ride itself.
RETURN_SECONDS, LEAN_SECONDS = 30, 15
# A camera that has shown nothing for this long has no say. If none has shown anything, a whole ride
# may have passed, so one is made of the photos on either side, unless somebody soon gets in.
BLIND_SECONDS, BOARDING_SECONDS = 60, 10
# A passenger who gets out changes the light for every camera that is not frozen.
LEAVING_SECONDS = 10
# For how long the photos are taken again for a verdict of `occupied`.
RETAKE_SECONDS = 300
_LONGEST_RETAKE_PAUSE_SECONDS = 10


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


@dataclass
class _Ride:
    # Its latest, without the photos.
    step: Step
    start_seconds: float = -math.inf
    # None while it is under way.
    end_seconds: float | None = None
    take_seconds: float = -math.inf
    before_photos: dict[str, bytes] = field(default_factory=dict)
    before_sketches: dict[str, bytes] = field(default_factory=dict)
    after_sketches: dict[str, bytes] = field(default_factory=dict)
    # The step whose verdict has yet to be heard, and whether the last verdict was `occupied`.
    awaited: Step | None = None
    somebody_remains: bool = False

    def takes_more(self, seconds: float) -> bool:
        is_recent = self.end_seconds is None or seconds - self.end_seconds < RETAKE_SECONDS
        return is_recent and self.step.take < MAX_TAKE

    @property
    def length_seconds(self) -> float:
        return (self.end_seconds or 0) - self.start_seconds


class Trigger:
    def __init__(self, vehicle_id: str, cameras: Iterable[str], last: Step | None = None) -> None:
        """`last` is the latest step of an earlier run, whose ride may still be under way."""
        # The vehicle's highest ride number that the server knows of.
        self.counted_elsewhere = 0
        is_under_way = last is not None and last.take == 0
        self.presences = {name: Presence(is_under_way) for name in sorted(cameras)}
        self._vehicle_id = vehicle_id
        self._ride = _Ride(
            replace(last or Step("", 0, ()), photos={}),
            end_seconds=None if is_under_way else -math.inf,
        )
        # Since when somebody has been there who may only be leaning back in.
        self._return_seconds: float | None = None
        self._has_been_blind = False
        self._next_befores: dict[str, Sight] = {}

    def look(self, seconds: float, sights: Mapping[str, Sight]) -> list[Step]:
        """Takes each camera's new sight, if it has one. `seconds` starts from 0."""
        ride, presences = self._ride, self.presences
        if self._return_seconds is None and not self._has_been_blind:
            self._next_befores = {n: s for n, p in presences.items() if (s := p.before())}
        for name, sight in sights.items():
            presences[name].see(sight)
        if not ride.takes_more(seconds):
            ride.awaited, ride.somebody_remains = None, False
        heard = [p for p in presences.values() if seconds - max(p.seen_seconds, 0) < BLIND_SECONDS]
        self._has_been_blind |= not heard and bool(self._next_befores)
        is_occupied = any(presence.is_occupied for presence in heard)
        empty_seconds = 0 if is_occupied else max((p.empty_for(seconds) for p in heard), default=0)

        if ride.end_seconds is None:
            return [self._take(seconds)] if empty_seconds else []
        if self._return_seconds is not None:
            return self._follow_return(seconds, self._return_seconds, bool(empty_seconds))
        if is_occupied:
            return self._arrive(seconds, ride.end_seconds)
        if self._has_been_blind and empty_seconds >= BOARDING_SECONDS:
            return [self._start(seconds), self._take(seconds)]
        pause_seconds = min(1 + ride.step.take, _LONGEST_RETAKE_PAUSE_SECONDS)
        if ride.somebody_remains and empty_seconds and seconds - ride.take_seconds >= pause_seconds:
            return [self._take(seconds)]
        return []

    def finish(self, seconds: float) -> list[Step]:
        """For the end of a recording, which cannot wait to see whether the cabin stays empty."""
        if self._ride.end_seconds is None or self._return_seconds is not None:
            return [self._take(seconds)]
        return [self._start(seconds), self._take(seconds)] if self._has_been_blind else []

    @property
    def awaited(self) -> Step | None:
        """The step whose verdict could still call for a retake."""
        return self._ride.awaited

    def hear(self, step: Step, is_occupied: bool) -> None:
        """The comparison of two photos can see somebody whom the classifier has missed."""
        ride = self._ride
        if step is ride.awaited:
            ride.awaited, ride.somebody_remains = None, is_occupied

    def _arrive(self, seconds: float, end_seconds: float) -> list[Step]:
        ride = self._ride
        is_soon = seconds - end_seconds < min(RETURN_SECONDS, ride.length_seconds)
        if is_soon and ride.takes_more(seconds):
            self._return_seconds = seconds - ARRIVAL_SECONDS
            return []
        return self._resume_or_start(seconds - ARRIVAL_SECONDS)

    def _follow_return(self, seconds: float, since: float, is_empty: bool) -> list[Step]:
        stay_seconds = max(p.person_seconds for p in self.presences.values()) - since
        if stay_seconds > min(LEAN_SECONDS, self._ride.length_seconds / 2):
            return self._resume_or_start(since)
        return [self._take(seconds)] if is_empty else []

    def _resume_or_start(self, since: float) -> list[Step]:
        """A new ride's before photo would hide the things of a passenger who never got out."""
        ride = self._ride
        if ride.somebody_remains or (ride.awaited is not None and self._ended_on_a_person()):
            ride.end_seconds = self._return_seconds = None
            return []
        return [self._start(since)]

    def _ended_on_a_person(self) -> bool:
        """With no verdict: whether an after photo is more like the cabin now than the empty one."""
        ride = self._ride
        for name in ride.before_sketches.keys() & ride.after_sketches.keys():
            now, after = self.presences[name].latest, ride.after_sketches[name]
            if now is not None and now.is_occupied:
                to_now, to_empty = sketch(now.frame.small()), ride.before_sketches[name]
                if agreement(after, to_now) > agreement(after, to_empty):
                    return True
        return False

    def _start(self, seconds: float) -> Step:
        number = max(self._ride.step.number, self.counted_elsewhere) + 1
        # The random part keeps ids apart if the count is ever lost.
        ride_id = f"{self._vehicle_id[:90]}-{number}-{secrets.token_hex(3)}"
        ride = self._ride = _Ride(Step(ride_id, number, tuple(self.presences)), seconds)
        for name, sight in self._next_befores.items():
            ride.before_photos[name] = sight.frame.photo()
            ride.before_sketches[name] = sketch(sight.frame.small())
        self._return_seconds, self._has_been_blind = None, False
        return replace(ride.step, photos=ride.before_photos)

    def _take(self, seconds: float) -> Step:
        ride = self._ride
        person_seconds = max(presence.person_seconds for presence in self.presences.values())
        if ride.end_seconds is None:
            ride.end_seconds = max(ride.start_seconds, person_seconds, 0)
        ride.step = replace(ride.step, take=min(ride.step.take + 1, MAX_TAKE))
        ride.take_seconds, ride.somebody_remains = seconds, False
        self._return_seconds, self._has_been_blind = None, False
        photos = {}
        for name, presence in self.presences.items():
            sight = presence.after(seconds)
            if presence.changed_seconds < max(person_seconds, ride.start_seconds) - LEAVING_SECONDS:
                sight = None
            if name in ride.step.cameras and (photo := self._after_photo(name, sight, seconds)):
                photos[name] = photo
            # A camera that went blind on the passenger must not bring them back with its picture.
            presence.forget_passenger()
            presence.restart_befores(sight)
        step = replace(ride.step, photos=photos)
        ride.awaited = step if ride.takes_more(seconds) else None
        return step

    def _after_photo(self, name: str, sight: Sight | None, seconds: float) -> bytes | None:
        """The before photo's own bytes tell the server that a camera is frozen."""
        ride = self._ride
        before = ride.before_photos.get(name)
        if sight is None:
            is_silent = self.presences[name].after(seconds) is None
            # A silent camera's earlier take must not stand for a retake.
            return None if is_silent and ride.step.take == 1 else before
        ride.after_sketches[name], photo = sketch(sight.frame.small()), sight.frame.photo()
        # A video's compression can give an unchanged cabin the very same pixels twice.
        return photo + b"\0" if photo == before else photo
