"""The same empty cabins with a passenger pasted in, and with luggage: style cannot tell these."""

from leftbehind.evaluation.frames import answers_of, percent_right
from leftbehind.models.classifier import FrameClassifier
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.frames import with_luggage, with_passenger

TRIALS_A_CABIN = 10


def pasted_figures(classifier: FrameClassifier, materials: Materials) -> dict[str, float]:
    """The percent right of each kind, on the same frames every time."""
    kinds = {"with_luggage": (False, with_luggage)}
    if materials.people:
        kinds["with_passenger"] = (True, with_passenger)
    figures = {}
    for name, (positive, paste) in kinds.items():
        dice = Dice(0)
        cabins = materials.cabins * TRIALS_A_CABIN
        frames = ((name, positive, paste(cabin.picture, materials, dice)) for cabin in cabins)
        figures[name] = percent_right(answers_of(classifier, frames))
    return figures
