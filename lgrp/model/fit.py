"""The one training loop."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from tqdm import tqdm

from lgrp.errors import UserError
from lgrp.model.optimiser import Adam, Rates

WARM_UP_SHARE = 0.1

Losses = dict[str, Tensor]
LossesOf = Callable[[list[int]], Losses]


def fit(
    losses_of: LossesOf,
    rates: Rates,
    rows: int,
    epochs: int,
    batch_size: int,
    after_epoch: Callable[[], None] = lambda: None,
) -> dict[str, list[float]]:
    """Minimise the sum of the losses over shuffled batches of row numbers.

    The optimiser is a new Adam; its rates rise, then fall, linearly.
    Returns each loss's mean in each epoch.
    """
    optimiser, steps = Adam(rates), epochs * math.ceil(rows / batch_size)
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    scales = (min((n + 1) / warm_up, (steps - n) / max(1, steps - warm_up)) for n in range(steps))
    history: dict[str, list[float]] = {}
    with tqdm(total=rows * epochs, desc="training", unit=" sentences", delay=1) as progress:
        for _ in range(epochs):
            totals: Losses = {}  # tensors, so that a GPU is waited for only once an epoch
            for batch in torch.randperm(rows).split(batch_size):
                losses = losses_of(batch.tolist())
                optimiser.descend(torch.stack(list(losses.values())).sum(), next(scales))
                for name, loss in losses.items():
                    totals[name] = totals.get(name, 0) + loss.detach() * len(batch)
                progress.update(len(batch))
            for name, total in totals.items():
                if not total.isfinite():
                    raise UserError(f"The {name} loss is not finite. Lower the learning rates.")
                history.setdefault(name, []).append(float(total) / rows)
            after_epoch()
    return history
