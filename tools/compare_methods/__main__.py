"""Trains, scores and prints one table of docs/methods.md.

Further options go to every `leftbehind train`.
"""

import argparse
from pathlib import Path

import cv2

from tools.compare_methods.camvid import camvid_table
from tools.compare_methods.change import change_table
from tools.compare_methods.knocks import knocks_table
from tools.compare_methods.resegmentation import items_table, streets_table
from tools.compare_methods.runs import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("table", choices=["change", "camvid", "streets", "items", "knocks"])
    parser.add_argument("data", type=Path, help="CamVid, or what tools.prepare_materials wrote.")
    parser.add_argument(
        "--models",
        type=Path,
        default=Path("trained"),
        help="Keeps the models and, in scores/, each row's figures. Neither is made twice.",
    )
    parser.add_argument("--detector", type=Path, help="A YOLO that knows COCO's classes.")
    parser.add_argument("--jobs", type=int, default=1, help="How many models train at once.")
    asked, options = parser.parse_known_args()
    if asked.table in ("streets", "items") and asked.detector is None:
        parser.error("this table needs --detector")
    cv2.setNumThreads(1)
    bench = Bench(asked.models, asked.jobs, options)
    tables = {
        "change": lambda: change_table(bench, asked.data),
        "camvid": lambda: camvid_table(bench, asked.data),
        "streets": lambda: streets_table(bench, asked.data, asked.detector),
        "items": lambda: items_table(asked.data, asked.detector),
        "knocks": lambda: knocks_table(asked.data),
    }
    print(tables[asked.table]())


if __name__ == "__main__":
    main()
