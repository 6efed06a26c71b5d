"""What the networks that label single pictures share."""

from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import ENCODERS, Encoder, as_planes, enlarged
from leftbehind.models.specs import USUAL_RESNET, SegmenterSpec

COARSEST_STRIDE = 32


class Segmenter(nn.Module):
    """Takes N x H x W x 3 bytes of any size.

    Returns the classes' logits at each pixel, and then its `cells`, which those are enlarged from.
    """

    def __init__(self, spec: SegmenterSpec, stride: int) -> None:
        super().__init__()
        self.spec, self.stride, self.classes = spec, stride, len(spec.legend.names)

    def cells(self, pictures: Tensor) -> tuple[Tensor, ...]:
        """The logits at the network's own stride, and whatever else it says of each cell.

        The pictures are from 0 to 1, with sides that are multiples of 32.
        """
        raise NotImplementedError

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        height, width = pictures.shape[1:3]
        right, below = (
            (side + COARSEST_STRIDE - 1) // COARSEST_STRIDE * COARSEST_STRIDE - side
            for side in (width, height)
        )
        cells = self.cells(functional.pad(as_planes(pictures), (0, right, 0, below), "replicate"))
        return enlarged(cells[0].float(), self.stride)[..., :height, :width], *cells


def resnet_of(
    spec: SegmenterSpec, levels: int, pretrained: bool, depth: int = 5, dilated: bool = False
) -> Encoder:
    return Encoder(ENCODERS[spec.backbone or USUAL_RESNET], levels, pretrained, depth, dilated)
