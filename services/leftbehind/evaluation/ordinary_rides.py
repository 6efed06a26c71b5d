"""Made-up rides as a fleet has them: two cameras, ordinary light, and seldom an item."""

from functools import partial

from leftbehind.evaluation.staging import Stage, dice_for
from leftbehind.evaluation.trials import NOT_ITEMS
from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.training.materials import Materials
from leftbehind.vision.photos import encode_jpeg

CAMERAS = 2
ITEM_SHARE = 0.03
# How often each trial's event happens: to the whole ride, and to one camera's view of it.
TO_THE_RIDE = {
    "street": 1,
    "clock": 0.3,
    "sun": 0.2,
    "shadows": 0.15,
    "lamp": 0.1,
    "night-grain": 0.15,
    "infrared": 0.03,
    "shaken-camera": 0.05,
}
TO_A_VIEW = {"belt-or-mat": 0.1, "taken-away": 0.01, "only-moved": 0.005}
DRIVERS_THING_SHARE = 0.15


def ride_cases(materials: Materials, count: int) -> list[Case]:
    return [Case("rides", str(n), partial(make_ride, materials, n)) for n in range(count)]


def make_ride(materials: Materials, number: int) -> list[LabelledPair]:
    dice = dice_for("ride", number)
    shared = [name for name, often in TO_THE_RIDE.items() if dice.chance(often)]
    camera_with_item = dice.randrange(CAMERAS) if dice.chance(ITEM_SHARE) else None
    pairs = []
    for camera in range(CAMERAS):
        stage = Stage(materials, dice.choice(materials.cabins), dice)
        if dice.chance(DRIVERS_THING_SHARE):
            stage.put(stage.posed(stage.look(), stage.spot()), True, True)
        for name in [*(name for name, often in TO_A_VIEW.items() if dice.chance(often)), *shared]:
            NOT_ITEMS[name](stage)
        if camera == camera_with_item:
            stage.leave(stage.look())
        before, after = map(encode_jpeg, stage.shoot())
        kind = "added" if stage.labels else "unchanged"
        pairs.append(LabelledPair(before, after, kind, stage.mask, tuple(stage.labels)))
    return pairs
