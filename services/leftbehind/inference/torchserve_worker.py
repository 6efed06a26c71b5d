"""The change network as a TorchServe worker. An archive's handler is this module's `handle`."""

from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from leftbehind.inference.finder import Finder
from leftbehind.inference.stage import Runtime
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse

_UNPROCESSABLE = 422


def handle(batch: list[dict[str, Any]] | None, context: Any) -> list[bytes | str] | None:
    """Each body is a FindChangesRequest. TorchServe calls it with no batch to load the model."""
    properties, own = context.system_properties, context.model_yaml_config["leftbehind"]
    model = Path(properties["model_dir"], own["model"])
    finder = _finder(model, own["runtime"], own["threads"], properties["gpu_id"])
    if batch is None:
        return None

    outcomes: dict[int, FindChangesResponse | str] = {}
    pairs = {}
    for index, parts in enumerate(batch):
        try:
            request = FindChangesRequest.FromString(bytes(parts["body"]))
        except (KeyError, TypeError, DecodeError):
            outcomes[index] = "the body must be a leftbehind.v1.FindChangesRequest"
            continue
        if (pong := finder.answer_ping(request)) is None:
            pairs[index] = request
        else:
            outcomes[index] = pong
    outcomes |= zip(pairs, finder.answer(list(pairs.values())), strict=True)

    replies: list[bytes | str] = []
    for index, outcome in sorted(outcomes.items()):
        if isinstance(outcome, str):
            context.set_response_status(_UNPROCESSABLE, "Unprocessable Content", index)
        replies.append(outcome if isinstance(outcome, str) else outcome.SerializeToString())
    return replies


@cache
def _finder(model: Path, runtime: Runtime | None, threads: int, gpu: int | None) -> Finder:
    if gpu is not None:
        import torch

        torch.cuda.set_device(int(gpu))
    return Finder(str(model), runtime or ("onnx" if gpu is None else "torch"), threads)
