"""PSPNet: a dilated ResNet, whose features get the context of a pooling pyramid."""

from torch import Tensor, nn

from leftbehind.models.blocks import PyramidPooling, conv
from leftbehind.models.segmenter import Segmenter, resnet_of
from leftbehind.models.specs import SegmenterSpec


class PspNet(Segmenter):
    def __init__(self, spec: SegmenterSpec, pretrained: bool = False) -> None:
        super().__init__(spec, stride=8)
        self.encoder = resnet_of(spec, 1, pretrained, dilated=True)
        (channels,) = self.encoder.channels
        self.head = nn.Sequential(
            PyramidPooling(channels),
            conv(2 * channels, channels // 4, 3),
            nn.Dropout2d(0.1),
            nn.Conv2d(channels // 4, self.classes, 1),
        )

    def cells(self, pictures: Tensor) -> tuple[Tensor]:
        return (self.head(self.encoder(pictures)[0]),)
