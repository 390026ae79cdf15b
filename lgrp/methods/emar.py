"""EMAR (Han et al. 2020), as Wang et al. 2022 run it on BERT: activation, then reconsolidation.

Unlike that code, `train` has half the shared epochs, since each round passes over the task again,
and the rounds share the replay epochs where it gives each one.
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
from lgrp.model.losses import cosines

ROUNDS = 2


class Emar(Classifier):
    PER_RELATION = ("weights", "prototypes")

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.prototypes: Tensor = nn.Buffer(torch.empty(0, encoder.width))

    def scores_of(self, features: Tensor) -> Tensor:
        return cosines(features, self.prototypes)

    def on_train(self, task: Task, settings: Settings) -> None:
        self.add_rows()
        schedule = self.recipe.for_train(settings.train, len(task.instances))
        halved = replace(schedule, epochs=math.ceil(schedule.epochs / 2))
        self.classify(task.instances, halved, settings)

    def on_replay(self, task: Task, settings: Settings) -> None:
        schedule = self.recipe.for_replay(settings.replay)
        activation = replace(schedule, epochs=min(1, schedule.epochs))
        reconsolidation = replace(schedule, epochs=math.ceil(schedule.epochs / ROUNDS))

        def losses_of(h: Tensor, labels: Tensor) -> Losses:
            return {"reconsolidation": functional.cross_entropy(h @ self.prototypes.T, labels)}

        for _ in range(ROUNDS):
            self.prototypes = self.memory_means()
            self.classify(task.instances + self.memory, activation, settings)
            self.fit_on(self.memory, losses_of, reconsolidation, settings)
        # For scoring, a relation's row of W counts as one more stored sentence.
        stored = functional.normalize(self.features(self.memory))
        rows = functional.normalize(self.weights.detach())
        self.prototypes = rows.index_add(0, self.labels_of(self.memory), stored)
