"""What `watch` and `camera check` share: a camera as it is typed, and the trigger's model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cameras.addresses import CameraError, Source, checked_url, login_of, with_login
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require

if TYPE_CHECKING:
    from leftbehind.cameras.sights import Classifier

SOURCE_HELP = (
    "A USB camera such as /dev/video0, an rtsp:// or http:// address, or a video file. An address "
    "with no password takes USER:PASSWORD from LEFTBEHIND_CAMERA_LOGIN."
)
TriggerModel = Annotated[
    str, typer.Option("--model", help="'trigger', or a folder from `train --design trigger`.")
]


def parse_source(text: str) -> Source:
    if "://" not in text:
        if not os.path.exists(text):  # noqa: PTH110 - Path.exists raises for a name that is too long.
            # It may be an address without its scheme, and hold a password.
            name = "that" if set(text) & set("@?=&:") else text
            raise UsageError(f"{name} is no file or device, and an address starts like rtsp://")
        return Path(text)
    try:
        url = checked_url(text)
    except CameraError as error:
        raise UsageError(error) from None
    user, _, password = os.environ.get("LEFTBEHIND_CAMERA_LOGIN", "").partition(":")
    return url if login_of(url)[1] or not user else with_login(url, user, password)


def load_classifier(model: str) -> "Classifier":
    require("cameras")
    import cv2

    from leftbehind.models.classifier import FrameClassifier
    from leftbehind.models.errors import ModelError

    # The pictures are small, and a pool of threads would cost more than it saves.
    cv2.setNumThreads(1)
    try:
        return FrameClassifier(model).chance
    except ModelError as error:
        raise UsageError(error) from None
