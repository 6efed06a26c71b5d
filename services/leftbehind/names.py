"""Names that the servers and their clients share."""

from enum import StrEnum

DEFAULT_PORT = 50051
DEFAULT_DATA_DIR = "~/.local/share/leftbehind"
API_KEY_FILE = "api-key"


class ServiceName(StrEnum):
    """In the order in which a photo meets them."""

    CAPTURE = "capture"
    PREPROCESS = "preprocess"
    WATERSHED = "watershed"
    INFERENCE = "inference"
    REFINE = "refine"
    NOTIFIER = "notifier"
