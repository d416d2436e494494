"""The three networks of Hammouda et al. 2021, written so that one pass gives every overlapping patch.

With no padding, a network commutes with shifts of 16 px. So its first dense layer is a convolution as
large as a patch's last feature map, and the other two are 1×1 convolutions.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from gleason_grader.pipelines.geometry import Geometry, Network
from gleason_grader.training.labels import CLASSES

FILTERS = (3, 16, 32, 64, 128)
DROPOUT = (0.1, 0.1, 0.3, 0.3)
SHIFT_PX = 16  # four poolings
BORDER_PX = 30  # what four unpadded convolutions take off an input


class PatchNetwork(nn.Sequential):
    def __init__(self, network: Network, dense_dropout: float) -> None:
        layers: list[nn.Module] = []
        for (before, after), dropout in zip(pairwise(FILTERS), DROPOUT, strict=True):
            layers += [nn.Conv2d(before, after, 3), nn.MaxPool2d(2), *_activation(after, dropout)]
        last_map = (network.patch_px - BORDER_PX) // SHIFT_PX
        super().__init__(
            *layers,
            nn.Conv2d(FILTERS[-1], 64, last_map, network.stride_px // SHIFT_PX),
            *_activation(64, dense_dropout),
            nn.Conv2d(64, 512, 1),
            nn.ReLU(),
            nn.Dropout(dense_dropout),
            nn.Conv2d(512, len(CLASSES), 1),
        )

    @torch.no_grad()
    def fold(self) -> None:
        """Fold each normalisation into its convolution, which leaves exactly the paper's layers."""
        for index, layer in enumerate(self):
            if isinstance(layer, nn.Conv2d):
                convolution = layer
            elif isinstance(layer, nn.BatchNorm2d):
                # Its scale is positive, so it commutes with the pooling in between.
                folded = nn.utils.fuse_conv_bn_eval(convolution, layer)
                convolution.load_state_dict(folded.state_dict())
                self[index] = nn.Identity()


def _activation(channels: int, dropout: float) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels, affine=False), nn.ReLU(), nn.Dropout(dropout)]


class Pyramid(nn.Module):
    """Tiles with their halo, [tile, row, column, RGB] in uint8, to each network's logits."""

    def __init__(self, geometry: Geometry, dropout: float) -> None:
        super().__init__()
        self.networks = nn.ModuleList(PatchNetwork(network, dropout) for network in geometry.networks)
        self.margins = [geometry.halo_px - network.halo_px for network in geometry.networks]

    def forward(self, tiles: Tensor) -> list[Tensor]:
        image = tiles.permute(0, 3, 1, 2).float() / 127.5 - 1
        return [
            network(image[..., margin : -margin or None, margin : -margin or None])
            for network, margin in zip(self.networks, self.margins, strict=True)
        ]

    def fold(self) -> None:
        for network in self.eval().modules():
            if isinstance(network, PatchNetwork):
                network.fold()
