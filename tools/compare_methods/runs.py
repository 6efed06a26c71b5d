"""Trains and scores the rows of a table, through the commands that users call."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leftbehind.models.catalogue import Design, training_note
from leftbehind.models.drafts import drafted

Scores = dict[str, Any]


@dataclass(frozen=True)
class Row:
    name: str
    # The folder that it is trained into, or a model that comes with leftbehind.
    model: str
    # None if it is not to be trained.
    training: Sequence[object] | None = None
    scoring: Sequence[object] = ()


@dataclass(frozen=True)
class Bench:
    """Where the models and their scores are kept, so that a second run does only what is left."""

    folder: Path
    jobs: int
    # Passed to every `leftbehind train`, after the table's own options.
    options: Sequence[str]

    def scores(
        self, table: str, rows: Sequence[Row], score: Callable[[str, Row], Scores]
    ) -> list[Scores]:
        """Scores each row as soon as its model is trained. A row that fails has no scores."""
        kept = {row.name: self.folder / "scores" / table / f"{row.name}.json" for row in rows}
        waiting = [row for row in rows if not kept[row.name].exists()]
        with ThreadPoolExecutor(self.jobs) as trainers:
            models = {(row.model, row.training is None): row for row in waiting}
            trained = {trainers.submit(self._model, row): key for key, row in models.items()}
            for future in as_completed(trained):
                for row in (r for r in waiting if (r.model, r.training is None) == trained[future]):
                    try:
                        scores = score(future.result(), row)
                    except subprocess.CalledProcessError as error:
                        print(f"{row.name} failed: {error}", file=sys.stderr)
                        continue
                    with drafted(kept[row.name]) as draft:
                        draft.write_text(json.dumps(scores))
        return [json.loads(path.read_text()) if path.exists() else {} for path in kept.values()]

    def _model(self, row: Row) -> str:
        if row.training is None:
            return row.model
        out = self.folder.resolve() / row.model
        if training_note(out).exists() or not Design.of(out).networks[0].graph(out).exists():
            command = "train", *row.training, "--out", out, *self.options
            subprocess.run(_leftbehind(*command), check=True, stdout=sys.stderr)
        return str(out)


def answer_to(*arguments: object) -> Scores:
    # Scoring takes every core, and must not starve the processes that feed a GPU.
    command = ["nice", *_leftbehind(*arguments, "--json")]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def markdown(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return "" if value is None else f"{value:,.1f}" if isinstance(value, float) else str(value)

    lines = [f"| {' | '.join(map(cell, row))} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def _leftbehind(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "leftbehind", *map(str, arguments)]
