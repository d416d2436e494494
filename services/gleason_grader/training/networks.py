"""A recipe's networks: from uint8 [tile, row, column, RGB] to logits [tile, class, row, column]."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from gleason_grader.errors import DataError
from gleason_grader.pipelines.geometry import Network
from gleason_grader.training.pyramid import Pyramid
from gleason_grader.training.recipes import Recipe

DENSE_REDUCTIONS = (8, 16)  # middle stages travel between laboratories better than the last, and cost less
LOG_MEAN, LOG_SPREAD = -0.55, 0.4  # of the logarithm of H&E's pixels
MIXED_LAYERS, MIXED_SHARE = (1, 2), 0.6  # which of the backbone's modules, and in what share of the steps


class Head(nn.Sequential):
    def __init__(self, channels: int, recipe: Recipe) -> None:
        super().__init__(
            nn.BatchNorm2d(channels), nn.Dropout(recipe.dropout), nn.Conv2d(channels, len(recipe.classes), 1)
        )


class DenseNetwork(nn.Module):
    """A convolutional backbone over a whole tile. A window's features are their mean over its middle."""

    def __init__(self, recipe: Recipe, network: Network) -> None:
        super().__init__()
        reductions = _create(recipe, features_only=True, pretrained=False).feature_info.reduction()
        if not set(DENSE_REDUCTIONS) <= set(reductions):
            raise DataError(f"{recipe.backbone} has no stages at 1/8 and 1/16; use it with --recipe baseline")
        self.backbone = _create(
            recipe, features_only=True, out_indices=[reductions.index(r) for r in DENSE_REDUCTIONS]
        )
        self.head, self.network = Head(sum(self.backbone.feature_info.channels()), recipe), network
        for layer in list(self.backbone.children())[: recipe.frozen_layers]:
            layer.requires_grad_(False)
        for index in MIXED_LAYERS:
            list(self.backbone.children())[index].register_forward_hook(_mix_styles)

    def forward(self, logarithm: Tensor) -> Tensor:
        fine, coarse = self.backbone(((logarithm - LOG_MEAN) / LOG_SPREAD).permute(0, 3, 1, 2))
        features = torch.cat([functional.avg_pool2d(fine, 2), coarse], dim=1)[..., 1:-1, 1:-1]
        side, stride = (px // DENSE_REDUCTIONS[-1] for px in (self.network.patch_px, self.network.stride_px))
        return torch.as_tensor(self.head(functional.avg_pool2d(features, side - 2, stride)))


def _mix_styles(layer: nn.Module, _: object, features: Tensor) -> Tensor:
    """Move each feature's mean and spread toward another tile's, which hides its site (Zhou et al. 2021)."""
    if not layer.training or torch.rand(1) > MIXED_SHARE:
        return features
    mean = features.detach().mean((2, 3), keepdim=True).float()
    spread = ((features.detach() - mean).square().mean((2, 3), keepdim=True) + 1e-5).sqrt()
    share = torch.rand_like(mean[:, :1])
    gain = spread.lerp(spread.roll(1, 0), share) / spread
    offset = mean.lerp(mean.roll(1, 0), share) - mean * gain
    return torch.addcmul(offset.to(features.dtype), features, gain.to(features.dtype))


class Dense(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.networks = nn.ModuleList(DenseNetwork(recipe, network) for network in recipe.geometry.networks)

    def forward(self, tiles: Tensor) -> list[Tensor]:
        logarithm = (tiles.float() / 255 + 0.04).log()
        return [network(logarithm) for network in self.networks]


class Patchwise(nn.Module):
    """Any backbone, one patch at a time. Its frozen layers are `early`, so that their output can be kept."""

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.backbone = backbone = _create(recipe, num_classes=0)
        self.head = Head(backbone.head_hidden_size, recipe)
        self.patch_px, self.side_px = (
            recipe.geometry.networks[0].patch_px,
            backbone.pretrained_cfg["input_size"][-1],
        )
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(backbone.pretrained_cfg[name]).view(3, 1, 1))
        self.early = nn.Sequential()
        for name, layer in list(backbone.named_children())[: recipe.frozen_layers]:
            self.early.append(layer.requires_grad_(False))
            setattr(backbone, name, nn.Identity())

    def features(self, tiles: Tensor) -> Tensor:
        image = (tiles.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if self.side_px != self.patch_px:
            image = functional.interpolate(image, (self.side_px, self.side_px), mode="bilinear")
        return torch.as_tensor(self.early.eval()(image))

    def forward(self, tiles: Tensor) -> list[Tensor]:
        """Takes pixels, or what `features` made of them."""
        features = self.features(tiles) if tiles.dtype == torch.uint8 else tiles.float()
        return [self.head(self.backbone(features)[..., None, None])]


Networks = Pyramid | Dense | Patchwise


def build(recipe: Recipe) -> Networks:
    torch.manual_seed(recipe.seed)
    if recipe.backbone is None:
        return Pyramid(recipe.geometry, recipe.dropout)
    return Dense(recipe) if recipe.geometry.dense else Patchwise(recipe)


def with_backbone(recipe: Recipe, name: str) -> Recipe:
    """A backbone of fixed input size, as transformers are, cannot run densely: it gets patches instead."""
    if recipe.backbone is None:
        raise DataError("the pyramid has no backbone; compare one with it by --recipe baseline")
    recipe = recipe.model_copy(update={"backbone": name, "frozen_layers": 0})
    with torch.device("meta"):
        fixed = _create(recipe, pretrained=False).pretrained_cfg.get("fixed_input_size")
    if not fixed or not recipe.geometry.dense:
        return recipe
    network = recipe.geometry.networks[0]
    network = network.model_copy(update={"stride_px": network.patch_px // 2, "vote_px": network.patch_px})
    geometry = recipe.geometry.model_copy(update={"dense": False, "networks": (network,)})
    return recipe.model_copy(update={"geometry": geometry, "learning_rate": recipe.learning_rate / 10})


def _create(recipe: Recipe, pretrained: bool = True, **options: Any) -> Any:
    try:
        return timm.create_model(str(recipe.backbone), pretrained, **options)
    except (RuntimeError, OSError) as error:
        raise DataError(f"cannot load the backbone {recipe.backbone}: {error}") from error
