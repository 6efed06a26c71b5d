"""The work behind `leftbehind eval` for a model that labels single pictures."""

import heapq
import json
import math
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import typer

from leftbehind.cli.comparing import save_picture, with_progress
from leftbehind.cli.errors import UsageError
from leftbehind.cli.evaluating import print_confusion
from leftbehind.cli.segment import SegmentOptions
from leftbehind.cli.segmenting import load_segmenting
from leftbehind.cli.tables import print_table
from leftbehind.evaluation.confusion import class_figures, pixel_figures
from leftbehind.evaluation.gallery import GALLERY_CASES
from leftbehind.evaluation.pictures import average_precision, gallery_of, marked
from leftbehind.models.errors import ModelError
from leftbehind.pair_folders import FolderError
from leftbehind.training.pictures.finding import TEST, read_pictures
from leftbehind.vision.classes import ClassError


def score_segmenter(
    data: Path,
    model: str,
    detector: str | None,
    options: SegmentOptions,
    gallery: Path | None,
    as_json: bool,
) -> None:
    claims: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    things, mious = Counter[str](), []
    try:
        found = read_pictures(data, TEST)
        segmenting, regrouping = load_segmenting(model, detector, options, found.legend, threads=1)
        labeller, names = segmenting.labeller, segmenting.labeller.legend.names
        # First as in training, and then as is asked for now.
        pictures = found.regrouped(labeller.spec.regrouped).in_terms_of(labeller.legend, regrouping)
        confusion = np.zeros((len(names), len(names)), np.int64)
        for each in with_progress(marked(pictures, segmenting), "Scoring", len(pictures.samples)):
            confusion += each.confusion
            mious.append(each.miou)
            things.update(each.things)
            for name, made in each.claims.items():
                claims[name] += made
    except (FolderError, ClassError, ModelError) as error:
        raise UsageError(error) from error
    if not (overall := pixel_figures(confusion)):
        raise UsageError(f"no pixel in {data} has a class that is not ignored")

    columns = class_figures(confusion)
    classes = {
        name: {figure: float(row[n]) for figure, row in columns.items() if not math.isnan(row[n])}
        | ({"box_ap": average_precision(claims[name], things[name])} if things[name] else {})
        for n, name in enumerate(names)
    }
    if as_json:
        report = {
            "pictures": len(mious),
            **overall,
            "classes": classes,
            "confusion": confusion.tolist(),
        }
        typer.echo(json.dumps(report))
    else:
        print_table(["pictures", *overall], [[len(mious), *(f"{v:.1f}" for v in overall.values())]])
        headings = [*columns, *["box_ap"] * labeller.gives_boxes]
        typer.echo()
        print_table(
            ["class", *headings],
            (
                [name, *(f"{row[h]:.1f}" if h in row else "" for h in headings)]
                for name, row in classes.items()
            ),
        )
        print_confusion(confusion, names)
    if gallery is not None:
        worst = heapq.nsmallest(GALLERY_CASES, range(len(mious)), mious.__getitem__)
        save_picture(gallery_of([pictures.samples[n] for n in worst], segmenting), gallery)
