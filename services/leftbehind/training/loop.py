"""The one loop that trains every network."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from leftbehind.models import registry
from leftbehind.models.catalogue import Network, Task, networks_for
from leftbehind.names import Schedule
from leftbehind.training.batches import Batch, Examples, batches
from leftbehind.training.checkpoints import Checkpoints, Learner, Position
from leftbehind.training.losses import Losses
from leftbehind.training.optimising import RATE_FACTORS, optimiser_for, rate_share
from leftbehind.training.plan import Lesson, Origin, Plan
from leftbehind.training.precision import exempt_slow_layers, freeze_costly_layers
from leftbehind.training.recipes import Recipe, recipe_for
from leftbehind.training.team import Team

FINE_TUNING_PACE = 0.3
GPU_BATCH_FACTOR = 8
REPORT_STEPS = 20
# In a whole run, each on the same batches.
VALIDATIONS, VALIDATION_BATCHES = 20, 4


@dataclass(frozen=True)
class Progress:
    share: float
    examples: int
    losses: dict[str, float]


@dataclass(frozen=True)
class Job:
    network: Network
    module: nn.Module
    origin: Origin
    lesson: Lesson
    out: Path


class _Objective(nn.Module):
    """A network with its loss, so that a team sees one forward pass whatever the recipe calls."""

    def __init__(self, module: nn.Module, recipe: Recipe) -> None:
        super().__init__()
        self.module, self.recipe = module, recipe

    def forward(self, batch: Batch) -> Losses:
        losses = self.recipe.losses(self.module, batch)
        return {name: loss for name, loss in losses.items() if name not in self.recipe.left_out}


def train(job: Job, plan: Plan, team: Team, report: Callable[[Progress], None]) -> None:
    """Goes on from the checkpoint in `job.out`, if any, and saves there now and then."""
    recipe = recipe_for(job.network, plan.tuning)
    recipe = replace(recipe, left_out=recipe.left_out + job.lesson.left_out)
    learner, checkpoints = _learner(job, recipe, plan, team.device), Checkpoints(job.out)
    checkpoints.restore(job.network, learner, team.device)
    position, optimiser = learner.position, learner.optimiser
    if position.share == 1:
        return
    objective = _Objective(job.module, recipe)
    shared = team.shared(objective)
    on_gpu = team.device.type == "cuda"
    size = plan.tuning.batch_size or recipe.cpu_batch * (GPU_BATCH_FACTOR if on_gpu else 1)
    held_back = _validation_batches(job.lesson, recipe, plan, size, team.device)

    saved, recent = time.monotonic(), []
    with _logbook(job, team, position) as log:
        for batch in _course(job, recipe, plan, team, size, position):
            level = rate_share(plan.tuning.schedule, position.share, position.plateau)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * level
            losses = shared(batch)
            stacked = torch.stack(list(losses.values()))
            optimiser.zero_grad()
            stacked.sum().backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(job.module.parameters(), 2.0)
            optimiser.step()
            recent.append(stacked.detach())

            if held_back and int(position.share * VALIDATIONS) > position.validations:
                position.validations = int(position.share * VALIDATIONS)
                loss = team.mean(_validation_loss(objective, held_back)).item()
                position.plateau.note(loss)
                log({"validation/total": loss})
            if position.share < 1 and position.steps % REPORT_STEPS:
                continue
            means = team.mean(torch.stack(recent).mean(0))
            recent.clear()
            if not means.isfinite().all():
                raise FloatingPointError(
                    f"training {job.network} diverged; its last checkpoint is kept"
                )
            terms = dict(zip(losses, means.tolist(), strict=True))
            report(Progress(position.share, position.examples, terms))
            log({f"training/{name}": term for name, term in terms.items()})
            log({"training/total": sum(terms.values()), "rate": optimiser.param_groups[0]["lr"]})
            is_due = position.share == 1 or time.monotonic() - saved > plan.checkpoint_seconds
            if is_due and team.leads:
                registry.save_weights(_result_of(learner), job.network, job.out)
                checkpoints.save(job.network, learner)
                saved = time.monotonic()


def _learner(job: Job, recipe: Recipe, plan: Plan, device: torch.device) -> Learner:
    module, tuning = job.module, plan.tuning
    module.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if device.type == "cpu":
        if job.origin != Origin.SCRATCH:
            freeze_costly_layers(module)
        exempt_slow_layers(module)
    pace = FINE_TUNING_PACE if job.origin == Origin.MODEL else 1
    rate = tuning.rate or pace * recipe.head_rate * RATE_FACTORS[tuning.optimiser]
    encoder_pace = 1 if job.origin == Origin.SCRATCH else recipe.encoder_rate / recipe.head_rate
    optimiser = optimiser_for(module, tuning.optimiser, rate, rate * encoder_pace)
    return Learner(
        module, optimiser, deepcopy(module.state_dict()) if job.lesson.keeps_half else None
    )


def _course(
    job: Job, recipe: Recipe, plan: Plan, team: Team, size: int, position: Position
) -> Iterator[Batch]:
    """The batches that are left of the budget. It moves `position` on as it gives each."""
    # Each member, and each attempt after a kill, sees examples of its own.
    seed = plan.tuning.seed + ((position.steps * team.size + team.rank) << 32)
    torch.manual_seed(seed)
    on_gpu = team.device.type == "cuda"
    spare_cores = max(1, cv2.getNumberOfCPUs() // team.neighbours - 2) if on_gpu else 0
    workers = spare_cores if plan.workers is None else plan.workers
    # Crops of labelled pictures are quick to make, and pairs are not.
    echoes = int(on_gpu and job.network not in networks_for(Task.SEGMENT))
    source = Examples(job.lesson.training, recipe.composer, size, seed)
    begun, started, examples = position.share, time.monotonic(), 0
    with closing(batches(source, team.device, workers, echoes)) as supply:
        while position.share < 1:
            batch = next(supply)
            examples += size * team.size
            used = plan.budget.used_by(time.monotonic() - started, examples)
            # Members' clocks differ, and all must stop at the same step.
            used = team.mean(torch.tensor(used, dtype=torch.float64)).item()
            position.share = min(round(begun + used, 9), 1)
            position.steps += 1
            position.examples += size * team.size
            yield batch


def _validation_batches(
    lesson: Lesson, recipe: Recipe, plan: Plan, size: int, device: torch.device
) -> list[Batch]:
    """With no data set aside, a plateau is judged on examples that training is never shown."""
    if lesson.validation is None and plan.tuning.schedule != Schedule.PLATEAU:
        return []
    source = Examples(lesson.validation or lesson.training, recipe.composer, size, seed=2**31 + 1)
    return list(islice(batches(source, device, workers=0, echoes=0), VALIDATION_BATCHES))


@torch.no_grad()
def _validation_loss(objective: _Objective, held_back: list[Batch]) -> Tensor:
    modes = {layer: layer.training for layer in objective.modules()}
    objective.eval()
    with torch.random.fork_rng([held_back[0][0].device] if held_back[0][0].is_cuda else []):
        torch.manual_seed(0)
        totals = [torch.stack([*objective(batch).values()]).sum() for batch in held_back]
    for layer, mode in modes.items():
        layer.training = mode
    return torch.stack(totals).mean()


@contextmanager
def _logbook(
    job: Job, team: Team, position: Position
) -> Iterator[Callable[[dict[str, float]], None]]:
    """For TensorBoard, by the number of examples seen."""
    if not team.leads:
        yield lambda _: None
        return
    # Purging hides what a killed run logged after its last checkpoint.
    writer = SummaryWriter(
        job.out / "logs" / job.network, purge_step=position.examples + 1, flush_secs=10
    )

    def log(figures: dict[str, float]) -> None:
        for name, figure in figures.items():
            writer.add_scalar(name, figure, position.examples)

    with writer:
        yield log


def _result_of(learner: Learner) -> nn.Module:
    """The mean of old and new weights keeps most of what either knew."""
    if learner.anchor is None:
        return learner.module
    anchor, mean = learner.anchor, deepcopy(learner.module)
    mean.load_state_dict(
        {name: (new + anchor[name]) / 2 for name, new in learner.module.state_dict().items()}
    )
    return mean
