"""The options that merge and ignore classes, which `train`, `eval` and `segment` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cli.errors import UsageError

if TYPE_CHECKING:
    from leftbehind.vision.classes import Legend

SEGMENTER_PANEL = "For a model that labels single pictures"
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Leave these classes out.", rich_help_panel=SEGMENTER_PANEL),
]
MergeOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=A,B",
        help="Take these classes as one. Give it once for each new class.",
        rich_help_panel=SEGMENTER_PANEL,
    ),
]


def names_in(text: str) -> list[str]:
    return [name for part in text.replace(";", ",").split(",") if (name := part.strip())]


def regrouping_of(
    ignore: list[str] | None, merge: list[str] | None, *known: "Legend"
) -> dict[str, str | None]:
    """Each class that is named must be in one of the `known` legends."""
    targets: list[tuple[str, str | None]] = [
        (n, None) for each in ignore or [] for n in names_in(each)
    ]
    for each in merge or []:
        target, _, members = each.partition("=")
        if not (target.strip() and names_in(members)):
            raise UsageError(f"--merge takes NAME=A,B, such as vehicle=car,bus, not '{each}'")
        targets += [(name, target.strip()) for name in names_in(members)]
    regrouping: dict[str, str | None] = {}
    for name, goal in targets:
        if all(legend.find(name) is None for legend in known):
            raise UsageError(f"there is no class '{name}' among {', '.join(known[0].names)}")
        if regrouping.setdefault(name.casefold(), goal) != goal:
            raise UsageError(f"the class '{name}' is merged or ignored twice")
    return regrouping
