"""EA-EMR (Wang et al. 2019): replay of one old task at a time, and a map A that takes the drifted
features back to where they were.

Its authors' code has two BiLSTMs, ten negatives and a random first A, and gives a stored task a
step of its own. Here all relations seen are negatives, A starts as the identity, and a batch's
worth of the stored task joins the new task's step.
"""

import random
from collections.abc import Sequence
from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.methods.shared.matcher import Matcher
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses, fit

ALIGNMENT_EPOCHS, ALIGNMENT_RATE = 20, 1e-4


class EaEmr(Matcher):
    PER_RELATION = ("names", "tasks")
    PER_SENTENCE = ("anchors",)

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.alignment = nn.Linear(encoder.width, encoder.width)
        nn.init.eye_(self.alignment.weight)
        nn.init.zeros_(self.alignment.bias)
        self.anchors: Tensor = nn.Buffer(torch.empty(0, encoder.width))  # `names` are anchors too
        self.tasks: Tensor = nn.Buffer(torch.empty(0, dtype=torch.long))  # each relation's first

    @torch.no_grad()
    def features(self, instances: Sequence[Instance]) -> Tensor:
        aligned: Tensor = self.alignment(super().features(instances))
        return aligned

    def on_train(self, task: Task, settings: Settings) -> None:
        new = len(self.relations) - len(self.tasks)
        self.tasks = functional.pad(self.tasks, (0, new), value=task.number)
        in_turn, draw = cycle(self._stored_tasks()), random.Random(torch.initial_seed())

        def stored_for(batch: list[Instance]) -> list[Instance]:
            rows = next(in_turn)
            return [self.memory[row] for row in draw.sample(rows, min(len(rows), len(batch)))]

        self.match(task, settings, stored_for, self.alignment)

    @torch.no_grad()
    def on_build_prototypes(self, task: Task, settings: Settings) -> None:
        self.anchors = torch.cat([self.anchors, self.features(self.memory[len(self.anchors) :])])
        self.names = torch.cat([self.names, self.alignment(self.encode_names())[len(self.names) :]])

    def on_distill(self, task: Task, settings: Settings) -> None:
        groups, labels = self._stored_tasks(), self.labels_of(self.memory)
        with torch.no_grad():
            sentences, names = super().features(self.memory), self.encode_names()

        def losses_of(batch: list[int]) -> Losses:
            rows = groups[batch[0]]
            pairs = {
                "sentence_alignment": (sentences[rows], self.anchors[rows]),
                "name_alignment": (names[labels[rows]], self.names[labels[rows]]),
            }
            return {
                key: functional.mse_loss(self.alignment(v), to) for key, (v, to) in pairs.items()
            }

        epochs = ALIGNMENT_EPOCHS if settings.distill.epochs is None else settings.distill.epochs
        if task.number > 1:
            rates = [(self.alignment.parameters(), ALIGNMENT_RATE)]
            self.log["losses"] = fit(losses_of, rates, len(groups), epochs, batch_size=1)
        self.anchors, self.names = (self.alignment(v).detach() for v in (sentences, names))

    def _stored_tasks(self) -> list[list[int]]:
        """The memory's row numbers, task by task."""
        tasks = self.tasks[self.labels_of(self.memory)]
        return [(tasks == number).nonzero().flatten().tolist() for number in tasks.unique()]
