"""A linear classifier W over all relations seen, trained by cross-entropy on each new task."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.methods.shared.projected import Projected
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.recipes import Schedule

LOGITS_PER_COSINE = 10  # scores are on the scale of a cosine


class Classifier(Projected):
    PER_RELATION: ClassVar[tuple[str, ...]] = ("weights",)

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.weights = nn.Parameter(torch.empty(0, encoder.width))

    def scores_of(self, features: Tensor) -> Tensor:
        return features @ self.weights.detach().T / LOGITS_PER_COSINE

    def on_train(self, task: Task, settings: Settings) -> None:
        self.add_rows()
        schedule = self.recipe.for_train(settings.train, len(task.instances))
        self.classify(task.instances, schedule, settings)

    def add_rows(self) -> None:
        """A random row of W for each new relation."""
        width = self.encoder.width
        rows = torch.empty(len(self.relations) - len(self.weights), width).uniform_(-1, 1)
        self.weights = nn.Parameter(
            torch.cat([self.weights, self.encoder.tensor(rows) / width**0.5])
        )

    def classify(
        self, instances: Sequence[Instance], schedule: Schedule, settings: Settings
    ) -> None:
        def losses_of(h: Tensor, labels: Tensor) -> Losses:
            return {"classifier": functional.cross_entropy(h @ self.weights.T, labels)}

        heads = [([self.weights], schedule.classifier_rate)]
        self.fit_on(instances, losses_of, schedule, settings, heads)
