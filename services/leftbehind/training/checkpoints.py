"""What a run needs to go on after a kill, which the model's own rounded weights do not hold."""

import json
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from leftbehind.models.catalogue import Network
from leftbehind.models.drafts import drafted
from leftbehind.models.errors import ModelError
from leftbehind.training.optimising import Plateau


@dataclass
class Position:
    """How far one network's training has come."""

    share: float = 0
    steps: int = 0
    examples: int = 0
    validations: int = 0
    plateau: Plateau = field(default_factory=Plateau)


@dataclass
class Learner:
    module: nn.Module
    optimiser: torch.optim.Optimizer
    # The weights that it began with, if the result is to be halfway between them and the new.
    anchor: dict[str, Tensor] | None
    position: Position = field(default_factory=Position)


class Checkpoints:
    """They lie in the model's folder until the run has ended."""

    def __init__(self, model: Path) -> None:
        self._folder = model / "checkpoints"
        self._run = self._folder / "leftbehind-run.json"

    def recorded_run(self) -> dict[str, str]:
        return dict(json.loads(self._run.read_text())) if self._run.is_file() else {}

    def begin(self, run: Mapping[str, str]) -> None:
        self.clear()
        with drafted(self._run) as draft:
            draft.write_text(json.dumps(run, indent=2))

    def clear(self) -> None:
        """The folder may hold files of the user's too."""
        for path in (self._run, *map(self._file, Network)):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _file(self, network: Network) -> Path:
        return self._folder / f"{network}.checkpoint"

    def save(self, network: Network, learner: Learner) -> None:
        state = {"position": asdict(learner.position), "anchor": learner.anchor}
        if learner.position.share < 1:
            state["weights"] = learner.module.state_dict()
            state["optimiser"] = learner.optimiser.state_dict()
        with drafted(self._file(network)) as draft:
            torch.save(state, draft)

    def restore(self, network: Network, learner: Learner, device: torch.device) -> None:
        """Leaves the learner as it is if there is no checkpoint."""
        path = self._file(network)
        if not path.exists():
            return
        try:
            state = torch.load(path, device, weights_only=True)
            plateau = Plateau(**state["position"].pop("plateau"))
            learner.position = Position(**state["position"], plateau=plateau)
            learner.anchor = state["anchor"]
            if learner.position.share < 1:
                learner.module.load_state_dict(state["weights"])
                learner.optimiser.load_state_dict(state["optimiser"])
        except (pickle.UnpicklingError, EOFError, OSError, KeyError, RuntimeError) as error:
            raise ModelError(
                f"{path} is damaged: delete it to go on from the saved weights"
            ) from error
