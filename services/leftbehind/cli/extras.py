"""Names the extra that a command lacks, before an import can fail."""

from importlib.util import find_spec
from typing import Literal

from leftbehind.cli.errors import UsageError

Extra = Literal["serve", "gpu", "train"]

_GPU_MODULES = ("torch", "timm", "safetensors")
_MODULES: dict[Extra, tuple[str, ...]] = {
    "serve": (
        "fastapi",
        "grpc_health",
        "grpc_reflection",
        "httpx",
        "obstore",
        "psutil",
        "ray",
        "redis",
        "standardwebhooks",
        "structlog",
        "uvicorn",
    ),
    "gpu": _GPU_MODULES,
    "train": (*_GPU_MODULES, "matplotlib", "torchvision", "onnx", "onnxscript", "transformers"),
}


def require(extra: Extra) -> None:
    """Raises UsageError unless everything in the extra is installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise UsageError(
            f"This command needs the '{extra}' extra ({missing[0]} is not installed). "
            f"In a checkout of leftbehind, run: pip install '.[{extra}]'"
        )
