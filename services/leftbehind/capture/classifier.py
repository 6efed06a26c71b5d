"""The trigger's classifier, which capture loads only once it has a camera to read."""

import asyncio
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from leftbehind.models.errors import ModelError
from leftbehind.runtime.errors import ConflictError
from leftbehind.runtime.settings import Settings

if TYPE_CHECKING:
    from leftbehind.cameras.sights import Classifier


async def load_classifier(settings: Settings) -> "Classifier":
    """Raises ConflictError in a process that cannot read cameras."""
    return await asyncio.to_thread(_load, settings.trigger_model)


@cache
def _load(model: str) -> "Classifier":
    if not (find_spec("av") and find_spec("onnxruntime")):
        raise ConflictError(
            "this installation cannot read cameras: install the 'cameras' extra or, in the chart, "
            "set cameras.enabled"
        )
    from leftbehind.models.classifier import FrameClassifier

    try:
        return FrameClassifier(model).chance
    except ModelError as error:
        raise ConflictError(f"the setting trigger_model cannot be used: {error}") from None
