"""Runs the virtual trigger's frame classifier."""

from leftbehind.models.calibration import chance_of
from leftbehind.models.catalogue import TRIGGER, Network, Task, model_folder
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Picture, Size

THRESHOLD = 0.5


class FrameClassifier:
    """`model` is 'trigger' or a folder that training wrote. Threads may share one instance."""

    def __init__(self, model: str = TRIGGER, threads: int = 1) -> None:
        self._network = OnnxNetwork(
            Network.TRIGGER.graph(model_folder(model, Task.TRIGGER)), threads
        )
        self.spec = TriggerSpec.of(self._network.metadata)

    def chance(self, picture: Picture) -> float:
        """Of the positive class, in a picture of any size. From `THRESHOLD` up, it is that."""
        (logits,) = self._network.run(resize(picture, Size.of(picture).with_area(self.spec.area)))
        return chance_of(float(logits[0]))
