"""The training loop, and the random search over its settings."""

import math
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from gleason_grader.training.batches import Batch
from gleason_grader.training.devices import best_device, mixed_precision
from gleason_grader.training.labels import BENIGN, UNKNOWN, labels_of
from gleason_grader.training.networks import Networks, build
from gleason_grader.training.recipes import Recipe

CHECKPOINT_STEPS = 100
WARM_UP = 0.05  # of the steps
SMOOTHING = 0.03
TRIAL_SHARE = 0.1  # of the steps, for each trial of a search
TRIAL_BATCHES = 20  # to score a trial on


def fit(recipe: Recipe, batches: Dataset[Batch], checkpoint: Path) -> Networks:
    """Trained networks, going on from the checkpoint if there is one."""
    device, model = best_device(), build(recipe)
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, weight_decay=recipe.weight_decay, fused=True)
    start = 0
    if checkpoint.exists():
        start, weights, moments = torch.load(checkpoint, device)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    workers = (os.cpu_count() or 0) if device == "cuda" else 0
    loader = DataLoader(batches, None, sampler=range(start, recipe.steps), num_workers=workers)
    progress = tqdm(loader, f"Training {checkpoint.stem}", recipe.steps, initial=start, mininterval=5)
    for step, (tiles, labels) in enumerate(progress, start + 1):
        torch.manual_seed(recipe.seed * recipe.steps + step)
        share = step / (recipe.steps + 1)
        schedule = min(share / WARM_UP, (1 + math.cos(math.pi * share)) / 2)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * schedule
        with mixed_precision(device):
            outputs = model(tiles.to(device))
        loss = set_loss(outputs, labels, recipe)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            torch.save((step, model.state_dict(), optimiser.state_dict()), checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    return model.cpu().eval()


def set_loss(outputs: list[Tensor], labels: list[Tensor], recipe: Recipe) -> Tensor:
    """Cross-entropy against sets of classes: any class of a window's set is right."""
    classes = torch.tensor(labels_of(recipe.classes), device=outputs[0].device)
    losses = []
    for logits, sets in zip(outputs, (sets.to(classes.device) for sets in labels), strict=True):
        log_p, known = (
            logits.float().movedim(1, -1)[sets != UNKNOWN].log_softmax(-1),
            sets[sets != UNKNOWN, None],
        )
        credit = (known & classes > 0) + recipe.hidden_benign * ((known > BENIGN) & (classes <= BENIGN))
        right = (log_p + credit.log()).logsumexp(-1)
        losses.append(-((1 - SMOOTHING) * right + SMOOTHING * log_p.mean(-1)).sum() / max(1, len(right)))
    return torch.stack(losses).mean()


def search(recipe: Recipe, batches: Callable[[Recipe, set[int]], Dataset[Batch]], folder: Path) -> Recipe:
    """The best of short trials on folds 2 and 3, scored on fold 1. The first trial is the recipe as it is."""
    rng = np.random.default_rng(recipe.seed)
    trials = [recipe] + [
        recipe.model_copy(
            update={
                "learning_rate": float(f"{recipe.learning_rate * 5 ** rng.uniform(-1, 1):.2g}"),
                "weight_decay": float(f"{recipe.weight_decay * 5 ** rng.uniform(-1, 1):.2g}"),
                "dropout": round(rng.uniform(0, 0.5), 2),
            }
        )
        for _ in range(recipe.search_trials - 1)
    ]

    def loss(index: int) -> float:
        short = trials[index].model_copy(update={"steps": math.ceil(recipe.steps * TRIAL_SHARE)})
        model = fit(short, batches(short, {2, 3}), folder / f"trial-{index}.pt")
        with torch.no_grad():
            scored = DataLoader(batches(short, {1}), None, sampler=range(TRIAL_BATCHES))
            return sum(set_loss(model(tiles), labels, short).item() for tiles, labels in scored)

    return trials[min(range(len(trials)), key=loss)] if len(trials) > 1 else recipe
