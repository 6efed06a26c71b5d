"""Turns the networks' confidence in a thing into the chance that it was really left."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from leftbehind.models.catalogue import calibration_file
from leftbehind.models.errors import ModelError


def log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))


def chance_of(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling."""

    slope: float = 1
    offset: float = 0

    def __call__(self, confidence: float) -> float:
        return chance_of(self.slope * log_odds(confidence) + self.offset)

    def save(self, model: Path) -> None:
        calibration_file(model).write_text(json.dumps(asdict(self)) + "\n")

    @classmethod
    def load(cls, model: Path) -> "Calibration":
        path = calibration_file(model)
        try:
            stored = json.loads(path.read_bytes())
            slope, offset = float(stored["slope"]), float(stored["offset"])
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise ModelError(f"{path} does not hold a slope and an offset: {error}") from error
        if not (0 < slope < math.inf and math.isfinite(offset)):
            raise ModelError(f"{path} needs a positive slope and a finite offset")
        return cls(slope, offset)
