"""Writes a network's ONNX graph, which reads its weights from the safetensors file beside it."""

import json
import logging
import warnings
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper

from leftbehind.models import registry
from leftbehind.models.catalogue import FORMAT_VERSION, Network
from leftbehind.models.labels import LABELS

DETECTOR_SIDE = 160
_ONNX_TYPES = {"F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


def export(network: Network, folder: Path) -> None:
    model = _traced(network, registry.load(network, folder))
    _link_weights(model.graph, network.weights(folder))
    # The exporter notes each node's source file, which would publish this machine's paths.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    del model.graph.value_info[:]
    facts = {"format_version": FORMAT_VERSION}
    if network == Network.YOLO:
        facts["names"] = repr(dict(enumerate(LABELS)))
    helper.set_model_props(model, facts)
    network.graph(folder).write_bytes(model.SerializeToString())


def _traced(network: Network, module: torch.nn.Module) -> onnx.ModelProto:
    example: tuple[torch.Tensor, ...]
    if network == Network.YOLO:
        example, shapes = (torch.zeros(1, 3, DETECTOR_SIDE, DETECTOR_SIDE),), None
    else:
        example = tuple(torch.zeros(1, 192, 256, 3, dtype=torch.uint8) for _ in range(2))
        free = torch.export.Dim.DYNAMIC
        shapes = ({1: free, 2: free},) * 2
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
    with weights.open("rb") as file:
        header_length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_length))
    used = {name for node in graph.node for name in node.input}
    links, casts = [], []
    for tensor in graph.initializer:
        if tensor.name not in used:
            continue
        if tensor.name not in header:
            links.append(tensor)
            continue
        entry = header[tensor.name]
        start, end = entry["data_offsets"]
        link = TensorProto(
            name=f"{tensor.name}.stored",
            dims=entry["shape"],
            data_type=_ONNX_TYPES[entry["dtype"]],
            data_location=TensorProto.EXTERNAL,
        )
        place = {
            "location": weights.name,
            "offset": 8 + header_length + start,
            "length": end - start,
        }
        for key, value in place.items():
            link.external_data.add(key=key, value=str(value))
        links.append(link)
        casts.append(helper.make_node("Cast", [link.name], [tensor.name], to=TensorProto.FLOAT))
    nodes = [*casts, *graph.node]
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(links)
    graph.node.extend(nodes)
