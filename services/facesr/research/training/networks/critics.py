"""Networks that judge a picture in training, and are never exported with it."""

from collections.abc import Mapping

from torch import Tensor, nn

from facesr.research.training.networks.efficientnet import as_imagenet
from facesr.research.training.networks.layers import conv, conv_relu


class VGG(nn.Module):
    """VGG-16 as far as relu2_2, the layer of the feature reconstruction loss (Johnson et al., 2016)."""

    def __init__(self) -> None:
        super().__init__()
        first = [conv(3, 64), nn.ReLU(True), conv(64, 64), nn.ReLU(True), nn.MaxPool2d(2)]
        self.features = nn.Sequential(*first, conv(64, 128), nn.ReLU(True), conv(128, 128), nn.ReLU(True))

    def load_timm(self, weights: Mapping[str, Tensor]) -> None:
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, pictures: Tensor) -> Tensor:
        return self.features(as_imagenet(pictures.permute(0, 3, 1, 2)))


class Discriminator(nn.Module):
    """Gives, for each patch of (n, height, width, 3) pictures, a logit that it is real."""

    def __init__(self) -> None:
        super().__init__()
        steps = (conv_relu(*widths, stride=2) for widths in ((3, 32), (32, 48), (48, 64)))
        self.layers = nn.Sequential(*steps, conv(64, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers((pictures.permute(0, 3, 1, 2) - 128) / 64).float()
