"""CRECL (Hu et al. 2022): a classifier made consistent under dropout, then a contrastive network
that draws sentences to their prototypes.

Unlike its authors' code, both classifier losses are batch means, the two stages of `train` have
equal epochs, and `replay` passes over the task once.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Task
from lgrp.methods.shared.classifier import Classifier
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.losses import contrastive_loss, cosines

DROPOUT_SAMPLES, TEMPERATURE = 10, 0.08


def consistency_loss(logits: Tensor) -> Tensor:
    """The KL divergence of each dropout sample from their mean: samples x sentences x relations."""
    each, mean = logits.log_softmax(-1), logits.mean(0).log_softmax(-1)
    return (each.exp() * (each - mean)).sum(-1).mean()


class Crecl(Classifier):
    PER_RELATION = ("weights", "prototypes")

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.activation = nn.Sequential(nn.GELU(), nn.LayerNorm(width))
        self.network = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), nn.Linear(width, width // 2)
        )
        self.prototypes: Tensor = nn.Buffer(torch.empty(0, width))

    def new_projection(self, width: int) -> nn.Module:
        return nn.Linear(2 * width, width)

    @torch.no_grad()
    def scores_of(self, features: Tensor) -> Tensor:
        return cosines(self.network(features), self.network(self.prototypes))

    def on_train(self, task: Task, settings: Settings) -> None:
        self.add_rows()
        rows, labels = task.instances, self.labels_of(task.instances)
        schedule = self.recipe.for_train(settings.train, len(rows))
        schedule = replace(schedule, epochs=math.ceil(schedule.epochs / 2))
        for samples in (1, DROPOUT_SAMPLES):

            def losses_of(batch: list[int], samples: int = samples) -> Losses:
                outputs = self.encode(rows[row] for row in batch).expand(samples, -1, -1)
                logits = self.activation(self.project(outputs, settings)) @ self.weights.T
                gold = labels[batch].repeat(samples)
                found = {"classifier": functional.cross_entropy(logits.flatten(0, 1), gold)}
                return found | ({"consistency": consistency_loss(logits)} if samples > 1 else {})

            heads = [
                ([self.weights], schedule.classifier_rate),
                ([*self.activation.parameters()], schedule.projection_rate),
            ]
            self.fit(losses_of, len(rows), schedule, heads)

    def on_build_prototypes(self, task: Task, settings: Settings) -> None:
        self.prototypes = self.memory_means()

    def on_replay(self, task: Task, settings: Settings) -> None:
        def losses_of(u: Tensor, labels: Tensor) -> Losses:
            found, prototypes = self.network(u), self.network(self.prototypes)
            return {"contrastive": contrastive_loss(found, prototypes, labels, TEMPERATURE)}

        on_memory = self.recipe.for_replay(settings.replay)
        on_task = replace(on_memory, epochs=min(1, on_memory.epochs))
        heads = [([*self.network.parameters()], on_memory.projection_rate)]
        self.fit_on(task.instances, losses_of, on_task, settings, heads)
        self.fit_on(self.memory, losses_of, on_memory, settings, heads)
        self.on_build_prototypes(task, settings)
