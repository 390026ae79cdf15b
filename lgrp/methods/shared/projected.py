"""A method whose features are a projection h of the two markers' outputs."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Instance
from lgrp.methods.base import Method
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.optimiser import Rates
from lgrp.model.prototypes import class_means
from lgrp.model.recipes import Schedule


class Projected(Method):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.projection = self.new_projection(encoder.width)

    def new_projection(self, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.LayerNorm(width))

    @torch.no_grad()
    def features(self, instances: Sequence[Instance]) -> Tensor:
        features: Tensor = self.projection(self.encoder.read_sentences(instances))
        return features

    def encode(self, instances: Iterable[Instance]) -> Tensor:
        """e, with gradients."""
        outputs: Tensor = self.encoder([self.encoder.tokenizer.sentence(row) for row in instances])
        return outputs

    def project(self, outputs: Tensor, settings: Settings) -> Tensor:
        """h, with dropout and gradients."""
        features: Tensor = self.projection(functional.dropout(outputs, settings.train.dropout))
        return features

    def memory_means(self) -> Tensor:
        """p_r: the mean h of each relation's stored sentences."""
        labels = self.labels_of(self.memory)
        return class_means(self.features(self.memory), labels, len(self.relations))

    def fit_on(
        self,
        instances: Sequence[Instance],
        losses_of: Callable[[Tensor, Tensor], Losses],
        schedule: Schedule,
        settings: Settings,
        heads: Rates = (),
    ) -> None:
        """Train the encoder, the projection and `heads`. `losses_of` takes h and the labels."""
        labels = self.labels_of(instances)

        def of_rows(rows: list[int]) -> Losses:
            h = self.project(self.encode(instances[row] for row in rows), settings)
            return losses_of(h, labels[rows])

        self.fit(of_rows, len(instances), schedule, heads)

    def fit(
        self, losses_of: Callable[[list[int]], Losses], rows: int, schedule: Schedule, heads: Rates
    ) -> None:
        own = self.projection.parameters(), schedule.projection_rate
        super().fit(losses_of, rows, schedule, [own, *heads])
