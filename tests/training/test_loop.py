"""The loop's options, on a network so small that a run takes no time."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from torch.nn import functional

from leftbehind.cli.errors import UsageError
from leftbehind.cli.training_run import Run, Start
from leftbehind.models.catalogue import DESIGNS, Network
from leftbehind.models.errors import ModelError
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.specs import SegmenterSpec
from leftbehind.names import Loss, Optimiser, Schedule
from leftbehind.training.checkpoints import Checkpoints
from leftbehind.training.label_losses import label_losses
from leftbehind.training.loop import Job, train
from leftbehind.training.optimising import Plateau, rate_share
from leftbehind.training.pictures.crops import Album
from leftbehind.training.pictures.finding import TRAINING, read_pictures
from leftbehind.training.plan import Budget, Lesson, Origin, Plan, Tuning
from leftbehind.training.recipes import recipe_for
from leftbehind.training.team import Team
from leftbehind.vision.classes import IGNORED, Legend
from tests.support.pictures import NAMES, write_pictures

NETWORK = Network.FCN_8S
PLAN = Plan(Budget(examples=200), Tuning(rate=0.05), checkpoint_seconds=0)


class ByColour(Segmenter):
    def __init__(self, shares):
        super().__init__(SegmenterSpec(Legend.of(NAMES), shares, 96), stride=1)
        torch.manual_seed(0)
        self.head = nn.Conv2d(3, 3, 1)

    def cells(self, pictures):
        return (self.head(4 * pictures - 2),)


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    return Album(read_pictures(write_pictures(tmp_path_factory.mktemp("pictures")), TRAINING))


def run(album, out, plan=PLAN, killed_at=None):
    """The module, and each report."""
    module, reports = ByColour(album.shares), []

    def report(progress):
        if progress.examples == killed_at:
            raise KeyboardInterrupt
        reports.append(progress)

    train(
        Job(NETWORK, module, Origin.SCRATCH, Lesson(album), out),
        plan,
        Team(torch.device("cpu")),
        report,
    )
    return module, reports


@pytest.mark.parametrize(
    "choice",
    [
        *({"optimiser": each} for each in Optimiser),
        *({"schedule": each} for each in Schedule),
        *({"loss": each} for each in Loss),
    ],
    ids=lambda choice: next(iter(choice.values())),
)
def test_every_optimiser_schedule_and_loss_learns(album, tmp_path, choice):
    module, reports = run(album, tmp_path, replace(PLAN, tuning=replace(PLAN.tuning, **choice)))
    picture, labels = album[0]
    assert (module(torch.tensor(picture)[None])[0][0].argmax(0).numpy() == labels).mean() > 0.95
    assert (reports[-1].share, reports[-1].examples) == (1, 200)


def test_a_run_by_examples_is_repeatable_and_the_seed_changes_it(album, tmp_path):
    seeded = [replace(PLAN, tuning=replace(PLAN.tuning, seed=seed)) for seed in (1, 1, 2)]
    first, again, other = (
        run(album, tmp_path / str(n), p)[0].head.weight for n, p in enumerate(seeded)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_a_killed_run_goes_on_with_its_weights_its_schedule_and_its_log(album, tmp_path):
    _, whole = run(album, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        run(album, tmp_path / "killed", killed_at=160)

    _, rest = run(album, tmp_path / "killed")

    assert [each.examples for each in rest] == [160, 200]
    assert sum(rest[0].losses.values()) < 0.5 * sum(whole[0].losses.values())
    rates = [
        [
            (e.step, e.value)
            for e in EventAccumulator(str(tmp_path / name / "logs" / NETWORK))
            .Reload()
            .Scalars("rate")
        ]
        for name in ("whole", "killed")
    ]
    np.testing.assert_allclose(*rates, atol=1e-8)
    assert run(album, tmp_path / "killed")[1] == []


def test_a_damaged_checkpoint_is_named(album, tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / f"checkpoints/{NETWORK}.checkpoint").write_bytes(b"cut short")
    with pytest.raises(ModelError, match=r"fcn-8s\.checkpoint is damaged"):
        run(album, tmp_path)


def test_a_user_s_own_checkpoints_are_left_alone(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/run.json").write_text("mine")
    Checkpoints(tmp_path).begin({})
    Checkpoints(tmp_path).clear()
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]


def test_only_the_same_command_takes_up_an_interrupted_run(tmp_path):
    first = Run(tmp_path, Start(Origin.SCRATCH, DESIGNS[NETWORK]), PLAN, {"data": "ours"})
    NETWORK.weights(tmp_path).touch()
    Checkpoints(tmp_path).begin(first._record)

    assert first.checked().start.resumes(tmp_path)
    assert replace(first, start=Start.of(str(tmp_path), None)).was_interrupted
    others = (
        replace(first, settings={"data": "theirs"}),
        replace(first, start=Start.of("imagenet", DESIGNS[NETWORK])),
    )
    for other in others:
        with pytest.raises(UsageError, match="already holds"):
            other.checked()


@pytest.mark.parametrize(
    ("schedule", "levels"),
    [
        (Schedule.LINEAR, [0.5, 1, 0.5, 0]),
        (Schedule.CONSTANT, [0.5, 1, 1, 1]),
        (Schedule.POLY, [0.5, 0.9**0.9, 0.35**0.9, 0]),
        (Schedule.TENTHS, [0.5, 1, 0.01, 0.001]),
        (Schedule.HALVES, [0.5, 1, 0.25, 1 / 32]),
    ],
)
def test_schedules(schedule, levels):
    assert [
        rate_share(schedule, share, Plateau()) for share in (0.02, 0.1, 0.65, 1)
    ] == pytest.approx(levels)


def test_a_plateau_cuts_the_rate_when_pytorch_s_scheduler_would():
    optimiser, ours = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1), Plateau()
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=3)
    for loss in (5, 4, 4, 4, 4, 3, 3, 4, 3, 3, 3, 2, 2, 2, 2, 2):
        ours.note(loss)
        theirs.step(loss)
        assert rate_share(Schedule.PLATEAU, 0.5, ours) == pytest.approx(
            optimiser.param_groups[0]["lr"]
        )
    assert ours.drops == 2


def test_the_balanced_loss_weighs_classes_by_the_median_frequency():
    torch.manual_seed(0)
    logits, labels = (
        torch.randn(2, 4, 5, 6),
        torch.tensor([0, 1, 2, IGNORED])[torch.randint(4, (2, 5, 6))],
    )
    found = label_losses(Loss.BALANCED, logits, labels, (0.7, 0.2, 0.1, 0))["pixels"]
    weights = torch.tensor([0.2 / 0.7, 1, 2, 0])
    torch.testing.assert_close(
        found, functional.cross_entropy(logits, labels, weights, ignore_index=IGNORED)
    )


@pytest.mark.parametrize("loss", Loss)
def test_a_crop_with_no_labels_teaches_nothing(loss):
    losses = label_losses(
        loss, torch.randn(1, 3, 4, 4), torch.full((1, 4, 4), IGNORED), (0.5, 0.3, 0.2)
    )
    assert sum(losses.values()) == 0


def test_the_thesis_s_loss_leaves_out_this_project_s_own_terms():
    assert recipe_for(Network.SIAMESE_FUSE, Tuning(loss=Loss.CROSS_ENTROPY_AND_DICE)).left_out == (
        "alarms",
        "misses",
    )
