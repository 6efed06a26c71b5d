"""`leftbehind segment`, and the options that `eval` shares with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.class_options import SEGMENTER_PANEL, IgnoreOption, MergeOption
from leftbehind.cli.tables import AsJson

SizeOption = Annotated[
    int | None,
    typer.Option(
        min=32,
        help="Shrink pictures to this long side.",
        show_default="as in training",
        rich_help_panel=SEGMENTER_PANEL,
    ),
]
TileOption = Annotated[
    int | None,
    typer.Option(
        min=128,
        max=8192,
        help="Take larger pictures in tiles of this side.",
        show_default="1024",
        rich_help_panel=SEGMENTER_PANEL,
    ),
]
StitchOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=32,
        metavar="N",
        help="Shift-and-stitch: a grid N times finer, for N x N runs.",
        rich_help_panel=SEGMENTER_PANEL,
    ),
]
AmongOption = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="Segment again each of --detector's boxes that holds several of these classes.",
        rich_help_panel=SEGMENTER_PANEL,
    ),
]


@dataclass(frozen=True)
class SegmentOptions:
    size: int | None
    tile: int | None
    stitch: int | None
    ignore: list[str] | None
    merge: list[str] | None
    among: str | None


def segment(
    picture: Annotated[Path, typer.Argument(help="A photo.")],
    model: Annotated[
        str, typer.Option(help="The folder of a segmenter that `leftbehind train` wrote.")
    ],
    overlay: Annotated[
        Path | None,
        typer.Option(
            "--overlay",
            "--out",
            help="Save the picture here, coloured by class and with a legend.",
            show_default="NAME-segmented.png in this folder, if no other output is asked for",
        ),
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="Save each pixel's class here, as PNG.")] = None,
    as_json: AsJson = False,
    detector: Annotated[
        str | None, typer.Option(help="For --among: a YOLO .onnx file, or an OverFeat's folder.")
    ] = None,
    among: AmongOption = None,
    ignore: IgnoreOption = None,
    merge: MergeOption = None,
    size: SizeOption = None,
    tile: TileOption = None,
    stitch: StitchOption = None,
) -> None:
    """Give each pixel of one picture a class. docs/methods.md describes the networks."""
    from leftbehind.cli.segmenting import load_segmenting, segment_one

    segmenting, _ = load_segmenting(
        model, detector, SegmentOptions(size, tile, stitch, ignore, merge, among)
    )
    if not (overlay or mask or as_json):
        overlay = Path(f"{picture.stem}-segmented.png")
    segment_one(segmenting, picture, overlay, mask, as_json)
