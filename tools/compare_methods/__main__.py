"""Trains, scores and prints one table of docs/methods.md.

    python -m tools.compare_methods TABLE DATA MODELS [--jobs N] [OPTIONS OF leftbehind train]

MODELS keeps the trained models and, in scores/, each row's figures. What is there is used again.
"""

import argparse
from pathlib import Path

from tools.compare_methods.camvid import camvid_table
from tools.compare_methods.change import change_table
from tools.compare_methods.runs import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("table", choices=["change", "camvid"])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="How many models train at once.")
    asked, options = parser.parse_known_args()
    table = {"change": change_table, "camvid": camvid_table}[asked.table]
    print(table(Bench(asked.models, asked.jobs, options), asked.data))


if __name__ == "__main__":
    main()
