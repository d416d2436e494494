"""How unlike the training tissue a window is: its squared Mahalanobis distance, per feature."""

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from gleason_grader.training.batches import Batch
from gleason_grader.training.networks import Dense, Networks, Patchwise
from gleason_grader.training.pyramid import Pyramid

MAX_FEATURES = 192
BATCHES = 40
SHRINKAGE = 0.05  # of the mean variance


class Served(nn.Module):
    """The graph that is exported: each network's probabilities, and then the first one's novelty."""

    def __init__(self, model: Networks) -> None:
        super().__init__()
        if isinstance(model, Pyramid):
            model.fold()
        first = model.head if isinstance(model, Patchwise) else model.networks[0]
        self.classifier = [layer for layer in first.modules() if isinstance(layer, nn.Conv2d)][-1]
        self.model, channels = model.eval(), self.classifier.in_channels
        self.every = -(-channels // MAX_FEATURES)
        kept = len(range(0, channels, self.every))
        self.whiten = nn.Conv2d(kept, kept, 1)

    def look(self, tiles: Tensor) -> tuple[list[Tensor], Tensor]:
        """The logits, and the features that the classifier saw."""
        seen: list[Tensor] = []
        with self.classifier.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            return self.model(tiles), seen[0][:, :: self.every]

    def forward(self, tiles: Tensor) -> list[Tensor]:
        logits, features = self.look(tiles)
        probabilities = [one.permute(0, 2, 3, 1).softmax(-1) for one in logits]
        if isinstance(self.model, Dense):  # a second look, mirrored, evens out stray calls
            mirrored = self.model(tiles.flip(1, 2).transpose(1, 2))
            second = (one.permute(0, 3, 2, 1).flip(1, 2).softmax(-1) for one in mirrored)
            probabilities = [(a + b) / 2 for a, b in zip(probabilities, second, strict=True)]
        novelty = self.whiten(features).square().mean(dim=1, keepdim=True)
        return [*probabilities, novelty.permute(0, 2, 3, 1)]


@torch.no_grad()
def with_novelty(model: Networks, batches: Dataset[Batch]) -> Served:
    served = Served(model)
    loader = DataLoader(batches, None, sampler=range(BATCHES))
    features = torch.cat([served.look(tiles)[1].movedim(1, -1).flatten(0, 2) for tiles, _ in loader]).double()
    variances, axes = torch.linalg.eigh(features.T.cov())
    whitening = axes.T / (variances + SHRINKAGE * variances.mean()).sqrt()[:, None]
    served.whiten.load_state_dict(
        {"weight": whitening[..., None, None], "bias": -whitening @ features.mean(0)}
    )
    return served
