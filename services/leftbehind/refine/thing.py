"""What refine finds in a cabin."""

from dataclasses import dataclass, field

from leftbehind.refine.recognition import Appearance
from leftbehind.refine.second_look import CloseUp
from leftbehind.vision.regions import Outline


@dataclass(frozen=True, eq=False)
class Thing:
    outline: Outline
    # The two looks' mean in log odds, as a chance. It is not yet calibrated.
    confidence: float
    label: str
    # In pixels of the after photo.
    area: float
    appearance: Appearance | None = None
    close_up: CloseUp | None = None
    # The networks' mean vote, from 0 to 1, that this is a person.
    person_vote: float = 0
    # Where the detector sees several things that touch. A move is judged on the whole.
    parts: tuple["Thing", ...] = ()


@dataclass(frozen=True)
class Findings:
    new: list[Thing]
    moved: list[Thing]
    removed: list[Thing]
    # The driver's things, by the names under which they were registered.
    known: dict[str, Thing] = field(default_factory=dict)
    # What staff have dismissed, each with its dismissal's id.
    dismissed: list[tuple[str, Thing]] = field(default_factory=list)
