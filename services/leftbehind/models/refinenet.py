"""RefineNet: a cascade that refines each ResNet stage's features with those of the next finer."""

from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import conv, enlarged
from leftbehind.models.segmenter import Segmenter, resnet_of
from leftbehind.models.specs import SegmenterSpec

# Half of the paper's, for a quarter of the cost.
WIDTH = 128
POOLINGS = 2


class ResidualUnit(nn.Module):
    """A ResNet's block without its batch norms."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = _plain(), _plain()
        # With no batch norm to hold them, a stack of these must start as the identity.
        nn.init.zeros_(self.second.weight)

    def forward(self, features: Tensor) -> Tensor:
        correction: Tensor = self.second(self.first(features.relu()).relu())
        return features + correction


class ChainedPooling(nn.Module):
    """Each pooling works on the last one's result, and so reaches further."""

    def __init__(self) -> None:
        super().__init__()
        self.links = nn.ModuleList(_plain() for _ in range(POOLINGS))

    def forward(self, features: Tensor) -> Tensor:
        total = pooled = features.relu()
        for link in self.links:
            pooled = link(functional.max_pool2d(pooled, 5, 1, 2))
            total = total + pooled
        return total


class Refinement(nn.Module):
    def __init__(self, channels: int, has_coarser: bool) -> None:
        super().__init__()
        self.adapt = nn.Sequential(
            conv(channels, WIDTH, relu=False), ResidualUnit(), ResidualUnit()
        )
        self.fusion = nn.ModuleList(_plain() for _ in range(2 * has_coarser))
        self.finish = nn.Sequential(ChainedPooling(), ResidualUnit())

    def forward(self, level: Tensor, coarser: Tensor | None) -> Tensor:
        features = self.adapt(level)
        if coarser is not None:
            own, other = self.fusion[0](features), self.fusion[1](coarser)
            features = own + enlarged(other, 2).to(own.dtype)
        refined: Tensor = self.finish(features)
        return refined


class RefineNet(Segmenter):
    def __init__(self, spec: SegmenterSpec, pretrained: bool = False) -> None:
        super().__init__(spec, stride=4)
        self.encoder = resnet_of(spec, 4, pretrained)
        self.cascade = nn.ModuleList(
            Refinement(channels, has_coarser=index > 0)
            for index, channels in enumerate(self.encoder.channels[::-1])
        )
        self.head = nn.Sequential(
            ResidualUnit(), nn.Dropout2d(0.1), nn.Conv2d(WIDTH, self.classes, 1)
        )

    def cells(self, pictures: Tensor) -> tuple[Tensor]:
        refined = None
        for refine, level in zip(self.cascade, self.encoder(pictures)[::-1], strict=True):
            refined = refine(level, refined)
        return (self.head(refined),)


def _plain() -> nn.Conv2d:
    return nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
