"""The names that the detector and the recogniser give."""

from collections import defaultdict
from collections.abc import Mapping

UNKNOWN = "item"
PERSON = "person"
LABELS = (
    UNKNOWN,
    PERSON,
    "phone",
    "wallet",
    "keys",
    "bag",
    "headphones",
    "clothing",
    "glasses",
    "bottle",
    "umbrella",
    "laptop",
    "book",
    "watch",
    "toy",
    "litter",
)

COCO_NAMES = tuple(
    name.replace("_", " ")
    for name in """
    person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign
    parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella
    handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove
    skateboard surfboard tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple
    sandwich orange broccoli carrot hot_dog pizza donut cake chair couch potted_plant bed
    dining_table toilet tv laptop mouse remote keyboard cell_phone microwave oven toaster sink
    refrigerator book clock vase scissors teddy_bear hair_drier toothbrush
    """.split()  # noqa: SIM905
)
# COCO's other things are not left in taxis: a "couch" or a "car" there is the cabin itself.
_FROM_COCO = {
    "cell phone": "phone",
    "backpack": "bag",
    "handbag": "bag",
    "suitcase": "bag",
    "tie": "clothing",
    "teddy bear": "toy",
}


def in_own_names(shares: Mapping[str, float]) -> dict[str, float]:
    """A user's detector's shares, by this project's name wherever it has one.

    COCO's other names abstain, so the shares may add up to less than 1.
    """
    plain = {name: name.lower().replace("_", " ") for name in shares}
    # Darknet's list spells six of them otherwise.
    is_coco = len(set(plain.values()).intersection(COCO_NAMES)) >= 0.9 * len(COCO_NAMES)
    own: dict[str, float] = defaultdict(float)
    for name, share in shares.items():
        known = plain[name] if plain[name] in LABELS else _FROM_COCO.get(plain[name])
        if known or not is_coco:
            own[known or name] += share
    return dict(own)
