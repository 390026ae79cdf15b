"""CRL (Zhao et al. 2022): supervised contrastive learning against a bank, and distillation of how
similar the old relations are to each other.

Unlike its authors' code, it tells old sentences by their label and not by their position.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.methods.shared.projected import Projected
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.losses import cosines
from lgrp.model.prototypes import class_means
from lgrp.model.recipes import Schedule

CODE_WIDTH, TEMPERATURE, SAMPLED_ENTRIES = 64, 0.1, 500


def bank_loss(z: Tensor, labels: Tensor, bank: Tensor, bank_labels: Tensor) -> Tensor:
    """L_con: the mean surprise at each entry of the sentence's own relation."""
    own = labels[:, None] == bank_labels
    surprise = -(z @ bank.T / TEMPERATURE).log_softmax(1)
    return ((surprise * own).sum(1) / own.sum(1).clamp(min=1)).mean()


def similarity_loss(z: Tensor, labels: Tensor, prototypes: Tensor, centres: Tensor) -> Tensor:
    """L_kd: an old sentence should be as near to each old relation as its prototype was."""
    is_old, own = labels < len(prototypes), prototypes[labels.clamp(max=len(prototypes) - 1)]
    target = (cosines(own, prototypes) / TEMPERATURE).softmax(1)
    found = (cosines(z, centres) / TEMPERATURE).log_softmax(1)
    divergence = functional.kl_div(found, target, reduction="none").sum(1)
    return (divergence * is_old).sum() / is_old.sum().clamp(min=1)


class Crl(Projected):
    PER_RELATION = ("prototypes",)

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, CODE_WIDTH))
        self.prototypes: Tensor = nn.Buffer(torch.empty(0, width))

    def new_projection(self, width: int) -> nn.Module:
        return nn.Linear(2 * width, width)

    def scores_of(self, features: Tensor) -> Tensor:
        """Euclidean distance, on the scale of a cosine."""
        distances = torch.cdist(features, self.prototypes).square()
        return 1 - distances / (2 * self.prototypes.square().sum(1).mean())

    def on_train(self, task: Task, settings: Settings) -> None:
        schedule = self.recipe.for_train(settings.train, len(task.instances))
        self._contrast(task.instances, schedule, replay=False)

    def on_replay(self, task: Task, settings: Settings) -> None:
        if len(self.prototypes):
            self._contrast(self.memory, self.recipe.for_replay(settings.replay), replay=True)
            self.reselect_memory(task, settings)
        self.prototypes = self.memory_means()

    def _contrast(self, instances: Sequence[Instance], schedule: Schedule, replay: bool) -> None:
        labels = self.labels_of(instances)
        bank = functional.normalize(self.head(self.features(instances))).detach()
        sampled = len(bank) if replay else SAMPLED_ENTRIES

        def losses_of(rows: list[int]) -> Losses:
            h = self.projection(self.encode(instances[row] for row in rows))
            z, entries = functional.normalize(self.head(h)), torch.randperm(len(bank))[:sampled]
            found = {"contrastive": bank_loss(z, labels[rows], bank[entries], labels[entries])}
            if replay:
                centres = class_means(bank, labels, len(self.relations))[: len(self.prototypes)]
                found["distillation"] = similarity_loss(z, labels[rows], self.prototypes, centres)
            bank[rows] = z.detach()
            return found

        heads = [(self.head.parameters(), schedule.projection_rate)]
        self.fit(losses_of, len(instances), schedule, heads)
