"""Writes a network's ONNX graph, which reads its weights from the safetensors file beside it."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper

from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, Network, Task, networks_for
from leftbehind.models.drafts import drafted
from leftbehind.models.labels import LABELS
from leftbehind.vision.portrait import SIDE

DETECTOR_SIDE = 160
_ONNX_TYPES = {"I8": TensorProto.INT8, "F32": TensorProto.FLOAT}


def export(network: Network, folder: Path) -> None:
    # Tracing takes many seconds, and a graph depends only on where its weights lie.
    shipped = network.weights(SHIPPED)
    if shipped.exists() and _layout(shipped) == _layout(network.weights(folder)):
        _save(network.graph(SHIPPED).read_bytes(), network.graph(folder))
    else:
        trace(network, folder)


def trace(network: Network, folder: Path) -> None:
    module = registry.load(network, folder)
    model = _traced(network, module)
    _link_weights(model.graph, network.weights(folder))
    # The exporter notes each node's source file, which would publish this machine's paths.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    del model.graph.value_info[:]
    facts = registry.metadata_of(module)
    if network == Network.YOLO:
        facts["names"] = repr(dict(enumerate(LABELS)))
    helper.set_model_props(model, facts)
    _save(model.SerializeToString(), network.graph(folder))


def _save(graph: bytes, path: Path) -> None:
    with drafted(path) as draft:
        draft.write_bytes(graph)


def _layout(weights: Path) -> tuple[int, dict[str, Any]]:
    """The length of a safetensors file's header, and that header."""
    with weights.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        return length, json.loads(file.read(length))


def _traced(network: Network, module: torch.nn.Module) -> onnx.ModelProto:
    example: tuple[torch.Tensor, ...]
    if network == Network.YOLO:
        example, shapes = (torch.zeros(1, 3, DETECTOR_SIDE, DETECTOR_SIDE),), None
    elif network == Network.RECOGNISER:
        example, shapes = (torch.zeros(1, SIDE, SIDE, 4, dtype=torch.uint8),), None
    else:
        count = 2 if network in networks_for(Task.COMPARE) else 1
        # Odd sides, or the exporter would take it that no picture needs padding or cutting.
        example = tuple(torch.zeros(1, 195, 261, 3, dtype=torch.uint8) for _ in range(count))
        free = torch.export.Dim.DYNAMIC
        shapes = ({1: free, 2: free},) * count
    for chatty in ("torch.onnx", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module, example, dynamic_shapes=shapes, dynamo=True, optimize=False, verbose=False
        )
    assert program is not None
    # As inputs, the weights stay as they are stored while the rest of the graph is simplified.
    # ONNX Runtime folds the batch norms into them on loading.
    graph, photos = program.model.graph, len(example)
    graph.inputs.extend(graph.initializers.values())
    program.optimize()
    while len(graph.inputs) > photos:
        graph.inputs.pop()
    model: onnx.ModelProto = program.model_proto
    return model


def _link_weights(graph: onnx.GraphProto, weights: Path) -> None:
    """Replaces each weight in the graph with a reference to its bytes in the safetensors file."""
    header_length, header = _layout(weights)

    def link(name: str, alias: str) -> TensorProto:
        start, end = header[name]["data_offsets"]
        place = {
            "location": weights.name,
            "offset": 8 + header_length + start,
            "length": end - start,
        }
        return TensorProto(
            name=alias,
            dims=header[name]["shape"],
            data_type=_ONNX_TYPES[header[name]["dtype"]],
            data_location=TensorProto.EXTERNAL,
            external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
        )

    used = {name for node in graph.node for name in node.input}
    links, unpacking = [], []
    for tensor in (tensor for tensor in graph.initializer if tensor.name in used):
        name, scale = tensor.name, tensor.name + registry.SCALE
        if scale in header:
            links += [link(name, f"{name}.packed"), link(scale, scale)]
            unpacking += [
                helper.make_node(
                    "Cast", [f"{name}.packed"], [f"{name}.steps"], to=TensorProto.FLOAT
                ),
                helper.make_node("Mul", [f"{name}.steps", scale], [name]),
            ]
        else:
            links.append(link(name, name) if name in header else tensor)
    nodes = [*unpacking, *graph.node]
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(links)
    graph.node.extend(nodes)
