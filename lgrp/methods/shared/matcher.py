"""Two towers on the one encoder: a sentence's h is matched with g, its relation's name."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.methods.shared.projected import Projected
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.losses import cosines

MARGIN = 0.5


def margin_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """The gold relation should score `MARGIN` more than each of the others."""
    gold = scores.gather(1, labels[:, None])
    shortfall = (MARGIN - gold + scores).relu().scatter(1, labels[:, None], 0)
    return shortfall.sum(1).mean() / max(1, scores.shape[1] - 1)


class Matcher(Projected):
    PER_RELATION: ClassVar[tuple[str, ...]] = ("names",)

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.name_projection = nn.Linear(encoder.width, encoder.width)
        self.names: Tensor = nn.Buffer(torch.empty(0, encoder.width))  # what scoring compares with

    def scores_of(self, features: Tensor) -> Tensor:
        return cosines(features, self.names)

    def encode_names(self) -> Tensor:
        """g for each relation."""
        tokens = [self.encoder.tokenizer.name_of(relation) for relation in self.relations]
        names: Tensor = self.name_projection(self.encoder.labels(tokens))
        return names

    def match(
        self,
        task: Task,
        settings: Settings,
        stored_for: Callable[[list[Instance]], Sequence[Instance]],
        align: Callable[[Tensor], Tensor] = lambda vectors: vectors,
    ) -> None:
        """Train on the task. `stored_for` gives the stored sentences that join a batch."""

        def losses_of(rows: list[int]) -> Losses:
            batch = [task.instances[row] for row in rows]
            batch += stored_for(batch) if self.memory else []
            h = self.project(self.encode(batch), settings)
            scores = cosines(align(h), align(self.encode_names()))
            return {"margin": margin_loss(scores, self.labels_of(batch))}

        schedule = self.recipe.for_train(settings.train, len(task.instances))
        heads = [(self.name_projection.parameters(), schedule.projection_rate)]
        self.fit(losses_of, len(task.instances), schedule, heads)
