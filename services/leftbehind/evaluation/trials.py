"""Made-up test pairs: one set for each thing that a fleet meets every day.

They come from the same synthesiser as the training pairs, so they show how a model copes with
cabins, objects and people that it has not seen, but not how it copes with real light.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from leftbehind.evaluation.faults import FAULTS
from leftbehind.evaluation.staging import SIZE, ZOOM, Stage, dice_for
from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import disturbances, sprites
from leftbehind.training.synthesis.dice import to_bytes
from leftbehind.training.synthesis.looks import person_look
from leftbehind.vision.photos import encode_jpeg


def _move_thing(stage: Stage) -> None:
    look, long_side = stage.look(), stage.dice.spread(45, 150)
    stage.put(stage.posed(look, stage.spot((0.12, 0.38)), long_side), True, False)
    stage.put(stage.posed(look, stage.spot((0.62, 0.88)), long_side), False, True)


def _shift_belt_or_mat(stage: Stage) -> None:
    shift = stage.dice.choice([disturbances.shift_belt, disturbances.shift_mat])
    shift(stage.scene, ZOOM, stage.dice)


def _black_phone(stage: Stage) -> None:
    for photo in (stage.scene.before, stage.scene.after):
        photo[:] = to_bytes(photo * min(1, 45 / float(np.median(photo[SIZE.height // 2 :]))))
    look = stage.look("phone")
    sprite = stage.posed(look, stage.spot(), stage.dice.uniform(50, 110))
    grey = np.repeat(sprite.colour.mean(axis=2, keepdims=True), 3, axis=2)
    black = 14 * sprite.alpha[..., None] + grey * (14 * sprite.alpha.sum() / grey[..., 0].sum())
    stage.leave(look, replace(sprite, colour=black))


def _small_keys(stage: Stage) -> None:
    look = stage.look("keys")
    stage.leave(look, stage.posed(look, stage.spot(), 27))


def _clear_bottle(stage: Stage) -> None:
    look = stage.look("bottle")
    stage.leave(
        look, replace(stage.posed(look, stage.spot(), stage.dice.uniform(80, 150)), opacity=0.25)
    )


def _half_hidden(stage: Stage) -> None:
    look, long_side = stage.look(), stage.dice.spread(70, 170)
    if stage.dice.chance(0.5):
        stage.leave(
            look, sprites.tucked_under(stage.posed(look, stage.spot(), long_side), stage.dice)
        )
    else:
        edge = stage.dice.choice([(0.0, 0.01), (0.99, 1.0)])
        stage.leave(look, stage.posed(look, stage.spot(edge), long_side))


def _coat(stage: Stage) -> None:
    look = stage.look("clothing")
    stage.leave(look, stage.posed(look, stage.spot((0.3, 0.7)), stage.dice.uniform(350, 480)))


def _replacement(stage: Stage) -> None:
    at, new = stage.spot(), stage.look()
    others = (look for look in (stage.look() for _ in range(20)) if look.label != new.label)
    long_side = stage.dice.spread(60, 150)
    stage.put(stage.posed(next(others, stage.look()), at, long_side), True, False)
    stage.leave(new, stage.posed(new, at, long_side))


def _twin(stage: Stage) -> None:
    look, long_side = stage.look(), stage.dice.spread(45, 150)
    stage.put(stage.posed(look, stage.spot((0.12, 0.38)), long_side), True, True)
    stage.leave(look, stage.posed(look, stage.spot((0.62, 0.88)), long_side))


def _touching(stage: Stage) -> None:
    (x, y), long_side = stage.spot((0.2, 0.7)), stage.dice.spread(60, 140)
    for offset in (0, 0.6 * long_side):
        look = stage.look()
        stage.leave(look, stage.posed(look, (x + offset, y), long_side))


def _against_a_moved_thing(stage: Stage) -> None:
    dice, moved, new = stage.dice, stage.look(), stage.look()
    (x, y), long_side = stage.spot((0.6, 0.8)), dice.spread(90, 200)
    stage.put(stage.posed(moved, stage.spot((0.15, 0.3)), long_side), True, False)
    stage.put(stage.posed(moved, (x, y), long_side), False, True)
    bearing, reach = dice.uniform(0, 6.28), dice.uniform(0.1, 0.5) * long_side
    at = x + reach * np.cos(bearing), min(y + reach * np.sin(bearing), 0.95 * SIZE.height)
    stage.leave(new, stage.posed(new, at, max(45, dice.uniform(0.35, 0.7) * long_side)))


def _passenger(stage: Stage, across: tuple[float, float] = (0.1, 0.9)) -> None:
    look = person_look(stage.materials, stage.dice)
    sprite = stage.posed(look, (0, 0), stage.dice.uniform(0.5, 0.9) * SIZE.height)
    height = SIZE.height - sprite.alpha.shape[0] * (0.38 if look.cut_off else 0.55)
    stage.leave(look, sprite.centred_on(stage.dice.uniform(*across) * SIZE.width, height))


Event = Callable[[Stage], None]
NOT_ITEMS: dict[str, Event] = {
    "sun": lambda stage: stage.light(sun=1),
    "shadows": lambda stage: stage.light(shade=1),
    "lamp": lambda stage: stage.light(lamp=0.7, sheen=0.7),
    "infrared": lambda stage: stage.light(infrared=0.5),
    "night-grain": lambda stage: stage.light(grain=1, wrong_exposure=0.5),
    "clock": lambda stage: disturbances.burn_in_clock(stage.scene, ZOOM, stage.dice),
    "shaken-camera": lambda stage: setattr(stage, "camera_shake", 8),
    "street": lambda stage: disturbances.change_street(
        stage.scene, stage.materials, ZOOM, stage.dice
    ),
    "belt-or-mat": _shift_belt_or_mat,
    "taken-away": lambda stage: stage.put(stage.posed(stage.look(), stage.spot()), True, False),
    "only-moved": _move_thing,
}
ITEMS: dict[str, Event] = {
    "any-item": lambda stage: stage.leave(stage.look()),
    "black-phone": _black_phone,
    "small-keys": _small_keys,
    "clear-bottle": _clear_bottle,
    "half-hidden": _half_hidden,
    "coat": _coat,
    "replacement": _replacement,
    "twin": _twin,
    "touching": _touching,
    "on-a-moved-thing": _against_a_moved_thing,
}
PEOPLE: dict[str, Event] = {
    "person": _passenger,
    "half-a-person": lambda stage: _passenger(stage, stage.dice.choice([(0, 0), (1, 1)])),
}
TRIALS = NOT_ITEMS | ITEMS | PEOPLE
KINDS = (
    dict.fromkeys(NOT_ITEMS, "unchanged")
    | {"taken-away": "removed", "only-moved": "moved"}
    | dict.fromkeys(ITEMS, "added")
    | dict.fromkeys(PEOPLE, "occupied")
    | {reason: reason for reason in FAULTS}
)


def trial_cases(materials: Materials, numbers: range, names: Collection[str] = KINDS) -> list[Case]:
    """These pairs of each kind that the materials suffice for, with the kinds taking turns."""
    return [
        Case(name, str(number), partial(make_trial, materials, name, number))
        for number in numbers
        for name in names
        if materials.people or name not in PEOPLE
    ]


def make_trial(materials: Materials, name: str, number: int) -> list[LabelledPair]:
    """The same pair for the same arguments. An item or a person comes with one disturbance."""
    dice = dice_for(name, number)
    windowed = [cabin for cabin in materials.cabins if cabin.windows.mean() >= 4]
    cabin = dice.choice(windowed if name == "street" and windowed else materials.cabins)
    stage = Stage(materials, cabin, dice)
    if name == "street" and not windowed:
        disturbances.cut_window(stage.scene, ZOOM, dice)
    if name in ITEMS | PEOPLE:
        dice.choice(list(NOT_ITEMS.values()))(stage)
    if name in TRIALS:
        TRIALS[name](stage)
    photos = list(stage.shoot())
    if name in FAULTS:
        spoilt = dice.randrange(2)
        photos[spoilt] = FAULTS[name](photos[spoilt], materials, dice)
    before, after = map(encode_jpeg, photos)
    return [LabelledPair(before, after, KINDS[name], stage.mask, tuple(stage.labels))]
