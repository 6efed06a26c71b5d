"""What `leftbehind train` does for a model of any design: where it starts, and the run itself."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import typer
from rich import progress
from rich.console import Console
from torch import nn

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.models import registry
from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import (
    DEFAULT,
    DESIGNS,
    SHIPPED,
    SHIPPED_DESIGNS,
    Backbone,
    Design,
    Network,
    calibration_file,
    named_folder,
    training_note,
)
from leftbehind.models.errors import ModelError
from leftbehind.models.export import export
from leftbehind.training.checkpoints import Checkpoints
from leftbehind.training.loop import Job, Progress, train
from leftbehind.training.materials import Materials
from leftbehind.training.plan import Lesson, Origin, Plan
from leftbehind.training.recipes import RECIPES
from leftbehind.training.team import Team, joined_team

_START = "start"


@dataclass(frozen=True)
class Start:
    origin: Origin
    design: Design
    folder: Path | None = None

    @classmethod
    def of(cls, start_from: str | None, design: Design | None) -> "Start":
        wanted = design or DESIGNS[DEFAULT]
        if start_from is None:
            start_from = wanted.name if wanted.name in SHIPPED_DESIGNS else Origin.IMAGENET
        if start_from in (Origin.IMAGENET, Origin.SCRATCH):
            return cls(Origin(start_from), wanted)
        folder = named_folder(start_from)
        if not folder.is_dir():
            raise UsageError(
                f"no model '{start_from}': give 'default', 'trigger', 'imagenet', 'scratch' or a "
                "folder"
            )
        if design not in (None, Design.named(start_from)):
            raise UsageError(f"'{start_from}' is not a model of the design '{wanted.name}'")
        note = training_note(folder)
        began = note.read_text().strip() if note.is_file() else None
        origin = next((origin for origin in Origin if origin == began), Origin.MODEL)
        return cls(origin, Design.named(start_from), folder)

    def resumes(self, out: Path) -> bool:
        return self.folder is not None and self.folder.resolve() == out.resolve()

    def check_backbone(self, its_own: Backbone | None, wanted: Backbone | None) -> None:
        if wanted not in (None, its_own):
            raise UsageError(
                f"the {self.design.name} to start from is a {its_own}: for a {wanted}, give "
                "--start-from imagenet or scratch"
            )

    def module(self, network: Network, spec: registry.Spec | None = None) -> nn.Module:
        """The `spec` is for a network that is new."""
        if self.folder is not None:
            return registry.load(network, self.folder)
        try:
            return registry.build(network, self.origin == Origin.IMAGENET, spec)
        except (OSError, RuntimeError) as error:
            raise ModelError(
                f"the ImageNet weights for {network} cannot be downloaded: try again, or give "
                f"--start-from scratch ({error})"
            ) from error


@dataclass(frozen=True)
class Run:
    out: Path
    start: Start
    plan: Plan
    # All that the user chose which bears on the result, but for where to start.
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def was_interrupted(self) -> bool:
        """Whether `out` has the checkpoints of this very run."""
        recorded = Checkpoints(self.out).recorded_run()
        began = recorded.pop(_START, None)
        is_same_start = self.start.resumes(self.out) or began == self._record[_START]
        return began is not None and is_same_start and recorded == self.settings

    @property
    def _record(self) -> dict[str, str]:
        source = self.start.folder.resolve() if self.start.folder else self.start.origin
        return {**self.settings, _START: f"{self.start.design.name} from {source}"}

    def checked(self) -> "Run":
        """Starts from `out` itself, if it was interrupted. Never overwrites another model."""
        if self.out.resolve() == SHIPPED.resolve():
            raise UsageError(f"{self.out} holds the shipped weights: pick another folder")
        if self.was_interrupted:
            return replace(self, start=Start.of(str(self.out.resolve()), self.start.design))
        files = [path(self.out) for n in Network for path in (n.weights, n.graph)]
        taken = next(filter(Path.exists, [calibration_file(self.out), *files]), None)
        if taken and not self.start.resumes(self.out):
            raise UsageError(
                f"{self.out} already holds {taken.name}: pick another, or add "
                f"--start-from {self.out}"
            )
        recorded = Checkpoints(self.out).recorded_run()
        if changed := [
            key for key in recorded if key != _START and recorded[key] != self.settings.get(key)
        ]:
            typer.echo(
                f"The interrupted run had {changed[0]} {recorded[changed[0]]}, so this one starts "
                "anew from its saved weights",
                err=True,
            )
        return self

    def train(
        self,
        modules: Mapping[Network, nn.Module],
        taught: Sequence[Network],
        lesson: Lesson,
        origin: Origin,
    ) -> bool:
        """Shares the budget between those that are `taught`, and leaves each with its graph.

        Returns whether this is the process that is to finish the model.
        """
        columns = (
            *progress.Progress.get_default_columns(),
            progress.TextColumn("{task.fields[note]}"),
        )
        shares = {network: RECIPES[network].time_share for network in taught}
        try:
            with (
                joined_team() as team,
                progress.Progress(
                    *columns, console=Console(stderr=True), disable=not team.leads
                ) as bar,
            ):
                self._begin(modules, origin, team)
                for network, share in shares.items():
                    budget = self.plan.budget.part(share / sum(shares.values()))
                    report = partial(_show, bar, bar.add_task(network.value, total=1, note=""))
                    job = Job(network, modules[network], origin, lesson, self.out)
                    train(job, replace(self.plan, budget=budget), team, report)
            if team.leads:
                for network in modules:
                    if not network.graph(self.out).exists():
                        export(network, self.out)
        except FloatingPointError as error:
            raise CommandError(error) from error
        except (ModelError, OSError) as error:
            raise UsageError(error) from error
        return team.leads

    def finish(self) -> None:
        """From here on, the model can be used."""
        training_note(self.out).unlink(missing_ok=True)
        Checkpoints(self.out).clear()

    def _begin(self, modules: Mapping[Network, nn.Module], origin: Origin, team: Team) -> None:
        """A run that is killed at any time leaves every network there to go on from."""
        # No member may find the folder taken by its own leader.
        team.meet()
        if team.leads and not self.was_interrupted:
            self.out.mkdir(parents=True, exist_ok=True)
            training_note(self.out).write_text(f"{origin}\n")
            for network, module in modules.items():
                self._lay_out(network, module)
            Checkpoints(self.out).begin(self._record)
        team.meet()

    def _lay_out(self, network: Network, module: nn.Module) -> None:
        source = self.start.folder
        if source is None or network in DESIGNS or not network.graph(source).exists():
            registry.save_weights(module, network, self.out)
        elif not self.start.resumes(self.out):
            shutil.copyfile(network.weights(source), network.weights(self.out))
            shutil.copyfile(network.graph(source), network.graph(self.out))
        if network == Network.FIRST_LOOK:
            (Calibration.load(source) if source else Calibration()).save(self.out)


def lesson_from(materials: Materials, origin: Origin) -> Lesson:
    fine_tuning = origin == Origin.MODEL
    return Lesson(
        materials,
        # A model would forget real things and people on materials that lack them.
        keeps_half=fine_tuning and not (materials.teaches_things and materials.people),
        left_out=("person",) if fine_tuning and not materials.shows_people else (),
    )


def _show(bar: progress.Progress, task: progress.TaskID, state: Progress) -> None:
    note = f"{state.examples:,} examples, loss {sum(state.losses.values()):.2f}"
    bar.update(task, completed=state.share, note=note)
