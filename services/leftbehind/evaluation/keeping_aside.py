"""Parts a fleet's pairs by vehicle, so that no model is scored on a cabin that it has learnt."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leftbehind.pair_folders import FolderError
from leftbehind.training.labelled import Case

ASIDE_SHARE = 0.2
LEARNT_FILE = "learnt-vehicles.txt"


@dataclass(frozen=True)
class Parting:
    to_learn: list[Case]
    # Each in a set that is named after its source.
    aside: list[Case]


def vehicle_of(case: Case) -> str:
    return case.columns.get("vehicle", "").casefold()


def vehicles_in(cases: Sequence[Case]) -> set[str]:
    return set(map(vehicle_of, cases))


def learnt_vehicles(model: Path) -> set[str]:
    file = model / LEARNT_FILE
    return set(file.read_text().splitlines()) if file.is_file() else set()


def note_learnt_vehicles(model: Path, vehicles: Collection[str]) -> None:
    (model / LEARNT_FILE).write_text("".join(f"{each}\n" for each in sorted(vehicles)))


def part(cases: Sequence[Case], learnt: Collection[str], named: Collection[str] = ()) -> Parting:
    """`learnt` are the vehicles that the old model knows, and `named` those to keep aside."""
    if nameless := next((case for case in cases if not vehicle_of(case)), None):
        raise FolderError(f"index.csv names no vehicle for '{nameless.id}', in a column 'vehicle'")
    vehicles, aside = vehicles_in(cases), {name.casefold() for name in named}
    if strangers := aside - vehicles:
        raise FolderError(f"the set has no vehicle {min(strangers)}")
    if known := aside & {*learnt}:
        raise FolderError(f"the old model has learnt from {min(known)}, so it cannot be kept aside")
    aside = aside or _choose(cases, vehicles - {*learnt})
    if not aside or aside == vehicles:
        raise FolderError(
            "the set needs a vehicle to learn from, and another, new to the model, to keep aside"
        )
    return Parting(
        [case for case in cases if vehicle_of(case) not in aside],
        [
            replace(case, set_name=case.columns.get("source", "").lower() or case.set_name)
            for case in cases
            if vehicle_of(case) in aside
        ],
    )


def _choose(cases: Sequence[Case], candidates: set[str]) -> set[str]:
    """A fifth of all, and more if pairs with an item, or pairs without, would go unscored."""
    # By digest, so that a set that has grown keeps much the same ones aside.
    ranked = sorted(candidates, key=lambda name: hashlib.sha256(name.encode()).digest())
    count = len(vehicles_in(cases))
    aside = set(ranked[: max(1, round(ASIDE_SHARE * count))])
    for has_item in (True, False):
        having = vehicles_in(
            [c for c in cases if c.columns["kind"].startswith("added") == has_item]
        )
        if len(having) > 1 and not having & aside and len(aside) < count // 2:
            aside |= set([name for name in ranked if name in having][:1])
    return aside
