"""`leftbehind compare`."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.errors import UsageError

ModelOption = Annotated[
    str, typer.Option(help="A name from `leftbehind models`, or a trained model's folder.")
]
DetectorOption = Annotated[
    str, typer.Option(help="A YOLO .onnx file, in place of the model's own.")
]
SensitivityOption = Annotated[
    float | None,
    typer.Option(
        help="From 0, for the fewest false alarms, to 1, for the most items.", show_default="0.4"
    ),
]


def compare(
    before: Annotated[Path | None, typer.Argument(help="The photo from before the ride.")] = None,
    after: Annotated[Path | None, typer.Argument(help="The photo from after it.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    mask: Annotated[Path | None, typer.Option(help="Save a mask of the items here.")] = None,
    overlay: Annotated[
        Path | None, typer.Option(help="Save the after photo here, with the items outlined.")
    ] = None,
    model: ModelOption = "default",
    detector: DetectorOption = "yolo",
    sensitivity: SensitivityOption = None,
    pairs: Annotated[
        Path | None,
        typer.Option(help="Compare each pair in this folder's before/ and after/, by name."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="With --pairs: where to write <id>.json and <id>.png.")
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Use running services, as dry runs. The key comes from LEFTBEHIND_API_KEY.",
        ),
    ] = None,
) -> None:
    """Compare the photos from before and after a ride.

    Exits with 0 whatever the verdict, and with 2 if any input cannot be used.
    """
    if server and (model, detector, sensitivity) != ("default", "yolo", None):
        raise UsageError(
            "--server has its own settings: leave out --model, --detector and --sensitivity"
        )
    if pairs is not None and (before or as_json or mask or overlay):
        raise UsageError("--pairs takes no photos, --json, --mask or --overlay: it writes to --out")
    if (pairs is None) != (out is None):
        raise UsageError("--pairs and --out go together")

    from leftbehind.cli.comparing import compare_folder, compare_one, open_comparer

    if pairs is not None and out is not None:
        with open_comparer(model, detector, sensitivity, server, compiled=True) as comparer:
            compare_folder(comparer, pairs, out, remote=server is not None)
    elif before is not None and after is not None:
        with open_comparer(model, detector, sensitivity, server, compiled=False) as comparer:
            compare_one(comparer, before, after, as_json, mask, overlay)
    else:
        raise UsageError("give two photos, BEFORE and AFTER, or --pairs DIR --out OUT")
