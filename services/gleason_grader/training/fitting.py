"""The training loop."""

import math
import os
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from gleason_grader.training.batches import Batches
from gleason_grader.training.labels import CLASSES, UNKNOWN

CHECKPOINT_STEPS = 100
WARM_UP = 0.05  # of the steps
SMOOTHING = 0.05  # the labels are coarse


def fit(model: nn.Module, batches: Batches, checkpoint: Path) -> None:
    """Train `model` in place, going on from the checkpoint if there is one."""
    recipe = batches.recipe
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=recipe.weight_decay, fused=True)
    start = 0
    if checkpoint.exists():
        start, weights, moments = torch.load(checkpoint, device)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    steps = range(start, recipe.steps)
    loader = DataLoader(
        batches, None, sampler=steps, num_workers=os.cpu_count() or 0 if device == "cuda" else 0
    )
    progress = tqdm(loader, f"Training {checkpoint.stem}", recipe.steps, initial=start, mininterval=5)
    for step, (tiles, labels) in enumerate(progress, start + 1):
        torch.manual_seed(recipe.seed * recipe.steps + step)
        share = step / (recipe.steps + 1)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(
            share / WARM_UP, (1 + math.cos(math.pi * share)) / 2
        )
        with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
            outputs = model(tiles.to(device))
        loss = torch.stack([set_loss(o.float(), y.to(device)) for o, y in zip(outputs, labels, strict=True)])
        optimiser.zero_grad()
        torch.autograd.backward(loss.sum())
        optimiser.step()
        progress.set_postfix(loss=f"{loss.mean().item():.2f}", refresh=False)
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            torch.save((step, model.state_dict(), optimiser.state_dict()), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    model.cpu().eval()


def set_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy against sets of classes: any class of a window's set is right."""
    log_p = logits.movedim(1, -1)[labels != UNKNOWN].log_softmax(-1)
    allowed = labels[labels != UNKNOWN, None] >> torch.arange(len(CLASSES), device=labels.device) & 1
    right = log_p.masked_fill(allowed == 0, -math.inf).logsumexp(-1)
    return -((1 - SMOOTHING) * right + SMOOTHING * log_p.mean(-1)).sum() / max(1, len(right))


def _has_bfloat16(device: str) -> bool:
    """Where the hardware lacks it, it is emulated, and slower than single precision."""
    return torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
