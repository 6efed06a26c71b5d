"""The six services, in the order in which a photo meets them."""

from enum import StrEnum


class ServiceName(StrEnum):
    CAPTURE = "capture"
    PREPROCESS = "preprocess"
    WATERSHED = "watershed"
    INFERENCE = "inference"
    REFINE = "refine"
    NOTIFIER = "notifier"
