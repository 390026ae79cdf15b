"""RP-CRE (Cui et al. 2021): a sentence's features are refined by attention over all prototypes.

Unlike its authors' code, the block learns at the projection's rate, as it has fewer steps.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Task
from lgrp.methods.shared.classifier import Classifier
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses

HEADS, KEY_WIDTH = 4, 256


class Refiner(nn.Module):
    """h is the query. The keys and values are the prototypes and h itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            nn.Sequential(
                nn.Linear(width, HEADS * size),
                nn.LayerNorm(HEADS * size),
                nn.Unflatten(1, (HEADS, size)),
            )
            for size in (KEY_WIDTH, KEY_WIDTH, width)
        )
        self.merge = nn.Sequential(nn.Linear(HEADS * width, width), nn.LayerNorm(width))
        self.feed = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, h: Tensor, prototypes: Tensor) -> Tensor:
        query = self.query(h) / KEY_WIDTH**0.5
        to_prototypes = torch.einsum("bhd,rhd->bhr", query, self.key(prototypes))
        to_itself = (query * self.key(h)).sum(-1, keepdim=True)
        weights = torch.cat([to_prototypes, to_itself], -1).softmax(-1)
        mixed = torch.einsum("bhr,rhd->bhd", weights[..., :-1], self.value(prototypes))
        mixed = mixed + weights[..., -1:] * self.value(h)
        attended = self.first_norm(h + self.merge(mixed.flatten(1)))
        refined: Tensor = self.second_norm(attended + self.feed(attended))
        return refined


class RpCre(Classifier):
    PER_RELATION = ("weights", "prototypes")

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.refiner = Refiner(encoder.width)
        self.prototypes: Tensor = nn.Buffer(torch.empty(0, encoder.width))

    @torch.no_grad()
    def scores_of(self, features: Tensor) -> Tensor:
        return super().scores_of(self.refiner(features, self.prototypes))

    def on_build_prototypes(self, task: Task, settings: Settings) -> None:
        """The old prototypes stay as they were before this task's training."""
        self.prototypes = torch.cat([self.prototypes, self.memory_means()[len(self.prototypes) :]])

    def on_replay(self, task: Task, settings: Settings) -> None:
        self.refiner = Refiner(self.encoder.width).to(self.weights.device)

        def losses_of(h: Tensor, labels: Tensor) -> Losses:
            logits = self.refiner(h, self.prototypes) @ self.weights.T
            return {"classifier": functional.cross_entropy(logits, labels)}

        schedule = self.recipe.for_replay(settings.replay)
        heads = [
            ([self.weights], schedule.classifier_rate),
            ([*self.refiner.parameters()], schedule.projection_rate),
        ]
        self.fit_on(self.memory, losses_of, schedule, settings, heads)
        self.reselect_memory(task, settings)
        self.prototypes = self.memory_means()
