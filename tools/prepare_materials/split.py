"""Which source pictures are trained on, and which are set aside for scoring."""

import zlib
from pathlib import Path

# Whole sources are held out, because one car or product often appears in several pictures.
HELD_OUT_SOURCES = {
    *("eagles", "lmp", "incar-ir"),
    *("mst", "zafer", "shopee", "quickcart", "dontbelate", "salinaka", "rainydays"),
    "belt-ir",
}
# The only photos from cameras that are fixed in a cabin, and so the trigger's most telling test.
CABIN_CAMERAS = ("belt-ir", "belt-video", "incar-ir")
FLASH_SCENES_TO_TRAIN_ON = {"plane", "sina"}


def part_of(path: Path) -> str:
    source, _, number = path.stem.rpartition("-")
    # These web photos are nearly all the people there are, and each shows a different one.
    held_out = int(number) % 6 == 0 if source == "seatbelt" else source in HELD_OUT_SOURCES
    return "held-out" if held_out else "train"


def trigger_part_of(path: Path) -> str:
    return "held-out" if path.stem.startswith(CABIN_CAMERAS) else part_of(path)


def is_trained_on(pair_set: str, scene: str) -> bool:
    """The other sets are licensed for evaluation only, or are a single scene."""
    if pair_set == "neg-exposure-sice":
        return zlib.crc32(scene.encode()) % 3 != 0
    return pair_set == "neg-flash" and scene in FLASH_SCENES_TO_TRAIN_ON
