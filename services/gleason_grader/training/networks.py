"""A recipe's networks: from uint8 [tile, row, column, RGB] to logits [tile, class, row, column]."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from gleason_grader.errors import DataError
from gleason_grader.training.pyramid import Pyramid
from gleason_grader.training.recipes import Recipe

DENSE_REDUCTIONS = (8, 16)  # middle stages travel between laboratories better than the last, and cost less


class Pretrained(nn.Module):
    """A timm backbone, and a classifier on its features."""

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: Recipe, backbone: Any, channels: int) -> None:
        super().__init__()
        self.backbone, self.network = backbone, recipe.geometry.networks[0]
        self.head = nn.Sequential(nn.BatchNorm2d(channels), nn.Dropout(recipe.dropout))
        self.classifier = nn.Conv2d(channels, len(recipe.classes), 1)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(backbone.pretrained_cfg[name]).view(3, 1, 1))

    def normalise(self, tiles: Tensor) -> Tensor:
        return (tiles.permute(0, 3, 1, 2).float() - self.mean) / self.std


class Dense(Pretrained):
    """A convolutional backbone over a whole tile. A window's features are their mean over its middle."""

    def __init__(self, recipe: Recipe) -> None:
        reductions = _create(recipe, features_only=True, pretrained=False).feature_info.reduction()
        if not set(DENSE_REDUCTIONS) <= set(reductions):
            raise DataError(f"{recipe.backbone} has no stages at 1/8 and 1/16; use it with --recipe baseline")
        backbone = _create(
            recipe, features_only=True, out_indices=[reductions.index(r) for r in DENSE_REDUCTIONS]
        )
        super().__init__(recipe, backbone, sum(backbone.feature_info.channels()))
        for layer in list(backbone.children())[: recipe.frozen_layers]:
            layer.requires_grad_(False)

    def forward(self, tiles: Tensor) -> list[Tensor]:
        fine, coarse = self.backbone(self.normalise(tiles))
        features = torch.cat([functional.avg_pool2d(fine, 2), coarse], dim=1)[..., 1:-1, 1:-1]
        side, stride = (px // DENSE_REDUCTIONS[-1] for px in (self.network.patch_px, self.network.stride_px))
        return [self.classifier(self.head(functional.avg_pool2d(features, side - 2, stride)))]


class Patchwise(Pretrained):
    """Any backbone, one patch at a time. Its frozen layers are `early`, so that their output can be kept."""

    def __init__(self, recipe: Recipe) -> None:
        backbone = _create(recipe, num_classes=0)
        super().__init__(recipe, backbone, backbone.head_hidden_size)
        self.side_px = backbone.pretrained_cfg["input_size"][-1]
        self.early = nn.Sequential()
        for name, layer in list(backbone.named_children())[: recipe.frozen_layers]:
            self.early.append(layer.requires_grad_(False))
            setattr(backbone, name, nn.Identity())

    def features(self, tiles: Tensor) -> Tensor:
        image = self.normalise(tiles)
        if self.side_px != self.network.patch_px:
            image = functional.interpolate(image, (self.side_px, self.side_px), mode="bilinear")
        return torch.as_tensor(self.early.eval()(image))

    def forward(self, tiles: Tensor) -> list[Tensor]:
        """Takes pixels, or what `features` made of them."""
        features = self.features(tiles) if tiles.dtype == torch.uint8 else tiles.float()
        return [self.classifier(self.head(self.backbone(features)[..., None, None]))]


Networks = Pyramid | Dense | Patchwise


def build(recipe: Recipe) -> Networks:
    torch.manual_seed(recipe.seed)
    if recipe.backbone is None:
        return Pyramid(recipe.geometry, recipe.dropout)
    return Dense(recipe) if recipe.geometry.dense else Patchwise(recipe)


def with_backbone(recipe: Recipe, name: str) -> Recipe:
    """A backbone of fixed input size, as transformers are, cannot run densely: it gets patches instead."""
    recipe = recipe.model_copy(update={"backbone": name, "frozen_layers": 0})
    if len(recipe.geometry.networks) > 1:
        raise DataError("the pyramid has no backbone; compare one with it by --recipe baseline")
    with torch.device("meta"):
        fixed = _create(recipe, pretrained=False).pretrained_cfg.get("fixed_input_size")
    if not fixed or not recipe.geometry.dense:
        return recipe
    (network,) = recipe.geometry.networks
    network = network.model_copy(update={"stride_px": network.patch_px // 2, "vote_px": network.patch_px})
    geometry = recipe.geometry.model_copy(update={"dense": False, "networks": (network,)})
    return recipe.model_copy(update={"geometry": geometry, "learning_rate": recipe.learning_rate / 10})


def _create(recipe: Recipe, pretrained: bool = True, **options: Any) -> Any:
    try:
        return timm.create_model(str(recipe.backbone), pretrained, **options)
    except (RuntimeError, OSError) as error:
        raise DataError(f"cannot load the backbone {recipe.backbone}: {error}") from error
