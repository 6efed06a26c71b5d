"""Names and limits that the servers and their clients share."""

import re
from enum import StrEnum

DEFAULT_PORT = 50051
DEFAULT_CONSOLE_PORT, DEFAULT_LINK_PORT = 8470, 8471
DEFAULT_DATA_DIR = "~/.local/share/leftbehind"
API_KEY_FILE = "api-key"
MAX_CAMERAS = 8
MAX_TAKE = 100
# Each of these stands for itself in a URL's path, a file name, a header and a log line.
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:@+=-]{0,127}")
ID_RULE = "use 1 to 128 ASCII letters, digits and ._:@+=- and start with a letter or digit"


class ServiceName(StrEnum):
    """In the order in which a photo meets them."""

    CAPTURE = "capture"
    PREPROCESS = "preprocess"
    WATERSHED = "watershed"
    INFERENCE = "inference"
    REFINE = "refine"
    NOTIFIER = "notifier"
    CONSOLE = "console"


# Those that every ride needs.
SIX_SERVICES = tuple(name for name in ServiceName if name != ServiceName.CONSOLE)


class BenchPart(StrEnum):
    COMPARE = "compare"
    START = "start"
    BASELINES = "baselines"
    TORCHSERVE = "torchserve"
    SERVICES = "services"
    GPU = "gpu"


class Optimiser(StrEnum):
    ADAMW = "adamw"
    ADAM = "adam"
    SGD = "sgd"


class Schedule(StrEnum):
    LINEAR = "linear"
    CONSTANT = "constant"
    POLY = "poly"
    TENTHS = "tenths"
    HALVES = "halves"
    PLATEAU = "plateau"


class Loss(StrEnum):
    CROSS_ENTROPY = "cross-entropy"
    BALANCED = "balanced"
    DICE = "dice"
    CROSS_ENTROPY_AND_DICE = "cross-entropy+dice"
