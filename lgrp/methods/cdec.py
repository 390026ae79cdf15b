"""CDec (Xia et al. 2023): the old relations' classifier is kept out of a new task's way.

It departs from its authors' code only as all baselines do: see docs/baselines.md.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Task
from lgrp.methods.shared.classifier import Classifier
from lgrp.model.fit import Losses

OLD_RATE_SHARE = 0.01


class Cdec(Classifier):
    def on_train(self, task: Task, settings: Settings) -> None:
        before = self.weights.detach()
        self.add_rows()
        old, new = (nn.Parameter(rows.clone()) for rows in self.weights.tensor_split([len(before)]))

        def losses_of(h: Tensor, labels: Tensor) -> Losses:
            return {"classifier": functional.cross_entropy(h @ torch.cat([old, new]).T, labels)}

        # Adversarial tuning: the old rows hardly give way, so the encoder has to.
        schedule = self.recipe.for_train(settings.train, len(task.instances))
        rate = schedule.classifier_rate
        heads = [([old], OLD_RATE_SHARE * rate), ([new], rate)]
        self.fit_on(task.instances, losses_of, schedule, settings, heads)
        self.weights = nn.Parameter(torch.cat([before, new]))  # empirical initialisation

    def on_replay(self, task: Task, settings: Settings) -> None:
        self.classify(self.memory, self.recipe.for_replay(settings.replay), settings)
