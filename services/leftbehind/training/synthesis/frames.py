"""Single frames for the virtual trigger, made so that only the passenger gives the class away.

Photos of empty and of occupied cabins differ in camera, framing and light. So people are pasted
into the empty ones and painted out of the occupied ones, and all else happens to both alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leftbehind.models.labels import UNKNOWN
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import cabin_cameras, disturbances, sprites
from leftbehind.training.synthesis.backdrops import Backdrop, backdrop, views
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.training.synthesis.looks import Look, any_person, person_look, reposed, thing_look
from leftbehind.training.synthesis.shapes import drawn_seat, rounded_box
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.photos import blend
from leftbehind.vision.regions import grown
from leftbehind.vision.types import Array, Mask, Picture, Plane, Size
from leftbehind.vision.zones import zone_mask

# What each pixel shows.
BACKDROP, THING, PASSENGER = 0, 1, 2
# Shares of the frame. Between the two, either answer is right.
NOBODY, SOMEBODY = 0.002, 0.03
UNDECIDED = -1
CAMERA_SHAPES = (Size(4, 3), Size(4, 3), Size(16, 9), Size(16, 9), Size(1, 1))


class Frame(NamedTuple):
    picture: Picture
    # The ignored zones, which are painted over once the frame has been photographed.
    zones: Mask
    # Empty for a photo that is known only by its folder.
    passenger: Mask
    # 1 for the positive class, 0 for the negative, or UNDECIDED.
    label: Array


def frames(materials: Materials, count: int, dice: Dice) -> list[Frame]:
    shape = Size.of(dice.choice(materials.cabins).picture)
    if materials.people and dice.chance(0.8):
        shape = dice.choice(CAMERA_SHAPES)
    size = shape.with_area(materials.frame_area)
    # Looks are slow to make, so a batch shares a few.
    kinds = [None, None, None, "clothing", "clothing", "bag"]
    things = [thing_look(materials, dice, kind) for kind in kinds]
    return [_Composer(materials, things, size, dice).compose() for _ in range(count)]


def with_passenger(cabin: Picture, materials: Materials, dice: Dice) -> Picture:
    """The photo with someone pasted in, and nothing else changed."""
    composer = _Composer(materials, [], Size.of(cabin), dice)
    composer.picture = cabin.copy()
    composer.seat_passenger(person_look(materials, dice, best_of=2))
    return composer.picture


def with_luggage(cabin: Picture, materials: Materials, dice: Dice) -> Picture:
    """The photo with clothing or a bag pasted in, and nothing else changed."""
    look = thing_look(materials, dice, dice.choice(["clothing", "bag"]))
    composer = _Composer(materials, [look], Size.of(cabin), dice)
    composer.picture = cabin.copy()
    composer.leave_thing()
    return composer.picture


def _reupholstered(cabin: Picture, dice: Dice) -> Picture:
    """Most seats are grey. The glossy, tan or red ones must not pass for skin or clothes."""
    levels = cv2.cvtColor(cabin, cv2.COLOR_RGB2GRAY).astype(np.float32) + 1
    levels /= levels.mean()
    tan = np.array([1, dice.uniform(0.55, 0.85), dice.uniform(0.35, 0.65)]) * dice.uniform(70, 210)
    colour = dice.choice([tan, tan, dice.colour(), np.full(3, dice.uniform(15, 50))])
    dyed = to_bytes((levels ** dice.uniform(0.8, 2))[..., None] * colour.astype(np.float32))
    # Panels of like brightness take the dye together.
    panels = np.sin(cv2.blur(levels, (5, 5)) * dice.uniform(1, 4) + dice.waves(Size.of(cabin), 3))
    return blend(cabin, dyed, (4 * panels + dice.uniform(0, 4)).clip(0, 1))


class _Composer:
    def __init__(self, materials: Materials, things: Sequence[Look], size: Size, dice: Dice):
        self.materials, self.things, self.size, self.dice = materials, things, size, dice
        self.picture: Picture = np.zeros((*size[::-1], 3), np.uint8)
        self.ids: Plane = np.zeros(size[::-1], np.uint8)
        self.zones: Mask = np.zeros(size[::-1], bool)

    def compose(self) -> Frame:
        if self.materials.people and self.dice.chance(0.94):
            return self._staged()
        return self._as_filed()

    def _as_filed(self) -> Frame:
        """Nobody knows where in such a photo its class shows, so little of it may be hidden."""
        dice, size = self.dice, self.size
        positive = dice.chance(0.5)
        photo = dice.choice(self.materials.positives) if positive else self._any_cabin()
        centred = self.materials.centred
        whole = dice.patch(photo, size, least=0.5 if centred and dice.chance(0.5) else 0.85)
        (self.picture,) = views([whole], size, max(size), dice, upright=dice.chance(0.7))
        for _ in range(dice.choice([0, 1, 1, 2]) if centred else 0):
            self._add_neighbour()
        if dice.chance(0.25):
            self._lay(dice.choice(self.things), min(size) * dice.uniform(0.15, 0.45))
        if dice.chance(0.25):
            self._lay(self._scrap(), min(size) * dice.uniform(0.3, 0.6))
        if dice.chance(0.15):
            self.zones = zone_mask([cabin_cameras.window_zone(dice)], size)
        return Frame(
            self.picture, self.zones, self.ids == PASSENGER, np.array(np.float32(positive))
        )

    def _add_neighbour(self) -> None:
        """A photo of the positive class reaches in over one edge, which does not count."""
        dice, size = self.dice, self.size
        neighbour = dice.patch(dice.choice(self.materials.positives), size, least=0.6)
        shift = dice.sample([dice.choice([-1, 1]) * dice.uniform(0.5, 0.8), dice.gauss(0, 0.2)], 2)
        placing = np.column_stack([np.eye(2), np.multiply(shift, size)])
        self._overlay(neighbour, placing)

    def _overlay(self, picture: Picture, placing: Array) -> Mask:
        """Fades a whole frame in at a place, and returns where it shows."""
        inside = cv2.warpAffine(np.ones(self.ids.shape, np.float32), placing, self.size)
        cover = (cv2.blur(inside, (15, 15)) * 2 - 1).clip(0, 1)
        self.picture = blend(self.picture, cv2.warpAffine(picture, placing, self.size), cover)
        return cover > 0.5

    def _staged(self) -> Frame:
        dice, size = self.dice, self.size
        scene = dice.weighted({"cabin": 62, "passenger": 22, "painted out": 11, "inset": 7})
        if scene in ("cabin", "inset"):
            self._show_cabin()
        else:
            self.picture, self.ids = self._passenger_view()
        if scene == "painted out":
            self._paint_out()
        if scene != "passenger" and dice.chance(0.2):
            self._add_seats()
        if scene == "inset":
            self._inset()
        for _ in range(dice.choice([0, 0, 1, 1, 2, 4] if scene != "passenger" else [0, 0, 0, 1])):
            self.leave_thing()
        if scene in ("cabin", "painted out") and dice.chance(0.42):
            for _ in range(dice.choice([1, 1, 1, 1, 2])):
                self.seat_passenger(reposed(person_look(self.materials, dice, best_of=2), dice))
        if dice.chance(0.15):
            self._lay(self._scrap(), min(size) * dice.uniform(0.4, 0.9), lowest=True)
        if dice.chance(0.12):
            self._lay(dice.choice(self.things), min(size) * dice.uniform(0.15, 0.45))
        if dice.chance(0.3):
            self.picture, self.ids = cabin_cameras.wide_angle(self.picture, self.ids, dice)
        if dice.chance(0.27):
            self.picture = cabin_cameras.lit_by_infrared(self.picture, self.ids > BACKDROP, dice)
        if dice.chance(0.06):
            shown = Backdrop(self.picture.copy(), self.picture, self.ids)
            disturbances.burn_in_clock(shown, 0.6, dice)
        if dice.chance(0.3):
            self.zones = cabin_cameras.ignored_zones(self.ids == PASSENGER, dice)
        passenger = (self.ids == PASSENGER) & ~self.zones
        share = passenger.mean()
        label = 1 if share >= SOMEBODY else 0 if share <= NOBODY else UNDECIDED
        return Frame(self.picture, self.zones, passenger, np.array(np.float32(label)))

    def _any_cabin(self) -> Picture:
        return self.dice.choice(self.materials.cabins).picture

    def _view(self, photo: Array, least_zoom: float, most_zoom: float) -> Array:
        """A zoom of 1 just fills the frame."""
        source = Size.of(photo)
        filling = max(source) * max(np.divide(self.size, source))
        frame_px = filling * self.dice.spread(least_zoom, most_zoom)
        return views([photo], self.size, frame_px, self.dice)[0]

    def _show_cabin(self) -> None:
        dice = self.dice
        if dice.chance(0.2):
            scene = backdrop(self.materials, self.size, max(self.size) * dice.spread(1, 2), dice)
        else:
            picture = self._view(self._any_cabin(), 0.7, 1.9)
            if dice.chance(0.3):
                picture = _reupholstered(picture, dice)
            scene = Backdrop(picture.copy(), picture, np.zeros_like(self.ids))
        if dice.chance(0.25):
            disturbances.change_street(scene, self.materials, 0.6, dice)
        if dice.chance(0.08):
            disturbances.shift_belt(scene, 0.7, dice)
        self.picture = scene.after

    def _passenger_view(self) -> tuple[Picture, Plane]:
        rgba = self._view(any_person(self.materials, self.dice, best_of=4), 0.6, 1.3)
        return rgba[..., :3].copy(), (rgba[..., 3] > 127) * np.uint8(PASSENGER)

    def _inset(self) -> None:
        """A passenger with the seat around them, whose outline no scissors have touched."""
        dice = self.dice
        picture, ids = self._passenger_view()
        if dice.chance(0.25):
            picture, ids = self._view(self._any_cabin(), 1, 1.5), ids * 0
        scale = dice.uniform(0.35, 0.75)
        placing = np.column_stack(
            [np.eye(2) * scale, dice.arrays.uniform(-0.1, 1.1 - scale, 2) * self.size]
        )
        shown = self._overlay(cv2.GaussianBlur(picture, (3, 3), 0.35 / scale), placing)
        self.ids = cv2.warpAffine(ids, placing, self.size, flags=cv2.INTER_NEAREST) * shown

    def _paint_out(self) -> None:
        dice = self.dice
        hole = grown(self.ids == PASSENGER, dice.randint(6, 14)).astype(np.float32)
        seats = dice.patch(self._any_cabin(), self.size, 0.4)
        self.picture = blend(self.picture, seats, cv2.blur(hole, (dice.randint(2, 9),) * 2))
        self.ids[:] = BACKDROP

    def _add_seats(self) -> None:
        dice, (width, height) = self.dice, self.size
        look, tall = Look.of(drawn_seat(self.materials, dice)), height * dice.uniform(0.4, 1)
        x, y = width * dice.uniform(0.15, 0.6), height * dice.uniform(0.45, 0.8)
        for place in range(dice.randint(1, 2)):
            sprite = sprites.pose(look, tall, 0.45, dice, turn=dice.gauss(0, 0.1))
            self._paste(sprite.centred_on(x + 0.75 * tall * place, y), THING)

    def _scrap(self) -> Look:
        """A piece of another empty scene, in the shape of a seat's back."""
        size = Size(self.dice.randint(60, 120), 120)
        colours = self.dice.patch(self._any_cabin(), size, 0.15)
        rgba = np.dstack([colours, rounded_box(size, self.dice.randint(8, 28))])
        return Look(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), UNKNOWN)

    def leave_thing(self) -> None:
        look = self.dice.choice(self.things)
        bulky = look.label in ("clothing", "bag", "toy")
        self._lay(look, min(self.size) * self.dice.spread(*((0.25, 0.95) if bulky else (0.1, 0.6))))

    def _lay(self, look: Look, long_side: float, lowest: bool = False) -> None:
        dice, (width, height) = self.dice, self.size
        y = height * (dice.uniform(0.8, 1.05) if lowest else dice.uniform(0.2, 0.95))
        sprite = sprites.pose(look, long_side, 0.45, dice)
        self._paste(sprite.centred_on(width * dice.uniform(0.05, 0.95), y), THING)

    def seat_passenger(self, look: Look) -> None:
        dice, (width, height) = self.dice, self.size
        # Passengers lean in and lie down, and a camera in the roof sees them any way up.
        turn = dice.gauss(0, dice.weighted({0.12: 6, 0.5: 2.5, 2.0: 1.5}))
        long_side = min(min(self.size) * dice.uniform(0.33, 1.1), 1.6 * max(look.rgba.shape))
        sprite = sprites.pose(look, long_side, 0.45, dice, turn)
        tall, wide = sprite.alpha.shape
        x, y = width * dice.uniform(0.1, 0.9), height * dice.uniform(0.3, 0.75)
        place = dice.weighted({"anywhere": 5, "bottom": 2.5, "side": 1.5, "top": 0.7})
        if place == "bottom":
            y = height - tall * dice.uniform(0.15, 0.45)
        elif place == "top":
            y = tall * dice.uniform(0.1, 0.35)
        elif place == "side":
            inside = wide * dice.uniform(0, 0.3)
            x = dice.choice([inside, width - inside])
        self._paste(sprite.centred_on(x, y), PASSENGER)

    def _paste(self, sprite: Sprite, index: int) -> None:
        dice = self.dice
        if dice.chance(0.15):
            sprite = sprites.tucked_under(sprite, dice)
        sprite = sprites.lit_for(sprite, self.picture, dice.chance(0.2), dice)
        if dice.chance(0.5):
            sprites.cast_shadow(self.picture, sprite, Shadow.random(dice))
        sprites.paste(self.picture, self.ids, sprite, index)
