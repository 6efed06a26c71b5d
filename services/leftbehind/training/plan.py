"""How a network is to be trained."""

from dataclasses import dataclass, replace
from enum import StrEnum

from leftbehind.names import Loss, Optimiser, Schedule


class Origin(StrEnum):
    """What a network's weights are when training starts."""

    SCRATCH = "scratch"
    IMAGENET = "imagenet"
    MODEL = "model"


@dataclass(frozen=True)
class Budget:
    """One of the two."""

    seconds: float | None = None
    examples: float | None = None

    def part(self, share: float) -> "Budget":
        return replace(
            self,
            seconds=self.seconds and self.seconds * share,
            examples=self.examples and self.examples * share,
        )

    def used_by(self, seconds: float, examples: int) -> float:
        """The share of the budget that these amount to."""
        return seconds / self.seconds if self.seconds else examples / (self.examples or 1)


@dataclass(frozen=True)
class Tuning:
    """What is left open is taken from the network's recipe."""

    optimiser: Optimiser = Optimiser.ADAMW
    schedule: Schedule = Schedule.LINEAR
    loss: Loss | None = None
    # The peak, for all but a pretrained encoder.
    rate: float | None = None
    # For each member of the team.
    batch_size: int | None = None
    seed: int = 0
    # For the recurrent network, from each crop. With 0, it learns from whole crops.
    patches: int | None = None


@dataclass(frozen=True)
class Lesson:
    """Materials, or labelled pictures."""

    training: object
    validation: object | None = None
    # Whether the result is the mean of the old and the new weights.
    keeps_half: bool = False
    # Terms of the loss that the data cannot teach.
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    budget: Budget
    tuning: Tuning = Tuning()
    # Processes that compose examples. With none, the training process does it between steps.
    workers: int | None = None
    checkpoint_seconds: float = 120
