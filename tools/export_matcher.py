"""Writes the shipped `matcher.onnx`: the first layers of an ImageNet MobileNetV4, as they are.

python -m tools.export_matcher
"""

import torch
from onnx import helper
from torch import Tensor, nn

from leftbehind.models.blocks import ENCODERS, Encoder
from leftbehind.models.catalogue import Backbone
from leftbehind.models.matcher import GRAPH, SIDE


class Features(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(ENCODERS[Backbone.MOBILENET_V4], 1, pretrained=True, depth=3)
        # timm's MobileNet runs every stage, whichever it returns.
        del self.encoder.trunk.blocks[2:]

    def forward(self, exposed: Tensor) -> Tensor:
        return self.encoder.trunk(exposed)[0]


def main() -> None:
    program = torch.onnx.export(
        Features().eval(),
        (torch.zeros(1, 3, SIDE, SIDE),),
        dynamo=True,
        verbose=False,
    )
    model = program.model_proto
    graph = model.graph
    # The exporter notes each node's source file.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    del graph.value_info[:]
    helper.set_model_props(model, {})
    GRAPH.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
