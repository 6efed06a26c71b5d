"""OverFeat: a classifier and a box regressor that slide over one map of features."""

from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.segmenter import Segmenter, resnet_of
from leftbehind.models.specs import SegmenterSpec

STRIDE = 16
POOLING, WINDOW_CELLS = 3, 5
WIDTH = 256


class OverFeat(Segmenter):
    """Each cell is the centre of a window of 240 pixels, and has the class of what lies there.

    Its further outputs are that thing's reach to the left, top, right and bottom in pixels, and
    the logit of its lying whole within the window.
    """

    def __init__(self, spec: SegmenterSpec, pretrained: bool = False) -> None:
        super().__init__(spec, STRIDE)
        self.encoder = resnet_of(spec, 1, pretrained, depth=4)
        (channels,) = self.encoder.channels
        # Pooling at every offset and interleaving the answers comes to pooling with a stride of
        # one, and spreading the next kernel.
        reach = POOLING * (WINDOW_CELLS // 2)
        self.window = nn.Sequential(
            nn.Conv2d(channels, WIDTH, 1),
            nn.MaxPool2d(POOLING, 1, POOLING // 2),
            nn.Conv2d(WIDTH, WIDTH, WINDOW_CELLS, padding=reach, dilation=POOLING, bias=False),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(),
        )
        self.classifier, self.regressor = (
            nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 1), nn.ReLU(), nn.Conv2d(WIDTH, outputs, 1))
            for outputs in (self.classes, 5)
        )
        self.dropout = nn.Dropout(0.2)

    def cells(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.window(self.encoder(pictures)[0])
        raw = self.regressor(features).float()
        reach = functional.softplus(raw[:, :4]) * 2 * STRIDE
        return self.classifier(self.dropout(features)), reach, raw[:, 4:]
