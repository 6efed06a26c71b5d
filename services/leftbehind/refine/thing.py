"""What refine finds in a cabin."""

from dataclasses import dataclass

from leftbehind.refine.second_look import Appearance
from leftbehind.vision.regions import Outline


@dataclass(frozen=True)
class Thing:
    outline: Outline
    confidence: float
    label: str
    # In pixels of the after photo.
    area: float
    appearance: Appearance | None = None
    # The networks' mean vote, from 0 to 1, that this is a person.
    person_vote: float = 0
