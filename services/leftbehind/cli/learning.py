"""The work behind `leftbehind learn`, apart from its options so that `--help` stays quick."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from leftbehind.cli.comparing import load_pipeline, with_progress, written
from leftbehind.cli.errors import UsageError
from leftbehind.cli.training import train_model
from leftbehind.cli.training_run import Run, Start
from leftbehind.evaluation import keeping_aside
from leftbehind.evaluation.run import Figures, figures_of, outcomes_of
from leftbehind.models.catalogue import Task, training_note
from leftbehind.training.labelled import Case, find_cases
from leftbehind.training.materials import labelled_materials
from leftbehind.training.plan import Budget, Plan, Tuning

SHOWN = ("found", "missed", "false_alarm", "unsure", "iou")
# Below this, one pair is several points.
FEW_PAIRS = 100


@dataclass(frozen=True)
class Course:
    model: str
    seconds: float
    seed: int
    sensitivity: float | None


@dataclass(frozen=True)
class Report:
    learnt_pairs: int
    vehicles_aside: list[str]
    # By source.
    pairs_aside: dict[str, int]
    old: Figures
    new: Figures

    def as_json(self) -> str:
        return json.dumps(asdict(self))

    def as_text(self, out: Path) -> str:
        pairs = self.pairs_aside | {"all": sum(self.pairs_aside.values())}
        lines = [
            f"Learnt from {self.learnt_pairs} pairs. Old -> new, in percent, on "
            f"{len(self.vehicles_aside)} vehicles kept aside:",
            f"{'':10}{'pairs':>6}" + "".join(f"{figure:>16}" for figure in SHOWN),
        ]
        for name, old in self.old.items():
            cells = (
                f"{old[f]:.1f} -> {self.new[name][f]:.1f}"
                if f in old and f in self.new[name]
                else "-"
                for f in SHOWN
            )
            lines.append(f"{name:10}{pairs[name]:>6}" + "".join(f"{cell:>16}" for cell in cells))
        return "\n".join([*lines, *self._advice(pairs["all"]), f"The new model is in {out}"])

    def _advice(self, pairs: int) -> list[str]:
        old, new = self.old["all"], self.new["all"]
        advice = []
        if "missed" not in old:
            advice.append("No pair aside has an item, so nothing shows that it still finds them.")
        elif new["missed"] > old["missed"] or new["found"] < old["found"]:
            advice.append("The new model finds fewer items. Keep the old one.")
        if new.get("false_alarm", 0) > old.get("false_alarm", 0):
            advice.append("The new model raises more false alarms.")
        if "clear" not in self.pairs_aside:
            advice.append("No clear ride is aside, so new false alarms would not show here.")
        if pairs < FEW_PAIRS:
            advice.append(f"With {pairs} pairs, a difference may well be chance.")
        return advice


def learn_from(folder: Path, out: Path, course: Course, named: Sequence[str] | None) -> Report:
    start = Start.of(course.model, None)
    if start.folder is None or start.design.task != Task.COMPARE or start.resumes(out):
        raise UsageError("--model must be a model that compares pairs, and --out another folder")
    if not (cases := find_cases(folder)):
        raise UsageError(
            f"{folder} is no set of labelled pairs: make one with `leftbehind examples`"
        )
    learnt = keeping_aside.learnt_vehicles(start.folder)
    if training_note(out).exists() and keeping_aside.learnt_vehicles(out):
        start, learnt = Start.of(str(out), None), learnt | keeping_aside.learnt_vehicles(out)
    plan = Plan(Budget(course.seconds), Tuning(seed=course.seed))
    settings = {"data": str(folder.resolve()), "course": repr(course), "aside": repr(named)}
    run = Run(out, start, plan, settings).checked()
    parting = keeping_aside.part(cases, learnt, named or ())
    old = _scored(parting.aside, course.model, course.sensitivity)
    with written(out):
        out.mkdir(parents=True, exist_ok=True)
        keeping_aside.note_learnt_vehicles(
            out, learnt | keeping_aside.vehicles_in(parting.to_learn)
        )
    read = partial(labelled_materials, parting.to_learn)
    train_model(read, run)
    return Report(
        len(parting.to_learn),
        sorted({case.columns["vehicle"] for case in parting.aside}),
        dict(Counter(case.set_name for case in parting.aside)),
        old,
        _scored(parting.aside, str(out.resolve()), course.sensitivity),
    )


def _scored(cases: Sequence[Case], model: str, sensitivity: float | None) -> Figures:
    pipeline = load_pipeline(model, "yolo", sensitivity)
    outcomes = outcomes_of(cases, pipeline, [pipeline.sensitivity])
    return figures_of(list(with_progress(outcomes, "Scoring", len(cases))))
