"""Names the extra that a command lacks, before an import can fail."""

from importlib.util import find_spec
from typing import Literal

from leftbehind.cli.errors import UsageError

Extra = Literal["services", "cameras", "serve", "gpu", "export", "torchserve", "train"]

_SERVICE_MODULES = (
    "apprise",
    "fastapi",
    "grpc_health",
    "grpc_reflection",
    "httpx",
    "jinja2",
    "obstore",
    "opentelemetry",
    "paho",
    "prometheus_client",
    "psutil",
    "python_multipart",
    "redis",
    "standardwebhooks",
    "structlog",
    "uvicorn",
    "uvloop",
)
_GPU_MODULES = ("torch", "torchvision", "timm", "safetensors")
_MODULES: dict[Extra, tuple[str, ...]] = {
    "services": _SERVICE_MODULES,
    "cameras": ("av", "httpx"),
    "serve": (*_SERVICE_MODULES, "av", "ray"),
    "gpu": _GPU_MODULES,
    "export": ("onnx",),
    "torchserve": (*_SERVICE_MODULES, *_GPU_MODULES, "ts"),
    "train": (
        *_GPU_MODULES,
        "matplotlib",
        "onnx",
        "onnxscript",
        "pycocotools",
        "tensorboard",
        "transformers",
    ),
}


def require(extra: Extra) -> None:
    """Raises UsageError unless everything in the extra is installed."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        # Whoever runs one service from a checkout will want the rest too.
        extra = "serve" if extra == "services" else extra
        raise UsageError(
            f"This command needs the '{extra}' extra ({missing[0]} is not installed). "
            f"In a checkout of leftbehind, run: pip install '.[{extra}]'"
        )
