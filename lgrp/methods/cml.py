"""CML (Wu et al. 2021): a curriculum over the memory, and a Reptile step after each task.

Its authors' code has two BiLSTMs, measures distances in GloVe, and stops early on validation data,
which no phase sees here. Here all relations seen are negatives, distances come from the encoder's
frozen word embeddings, and a queue lasts until it is empty.
"""

import torch
from torch import Tensor

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.methods.shared.matcher import Matcher
from lgrp.model.losses import cosines

REPTILE_STEP = 0.5


class Cml(Matcher):
    def on_train(self, task: Task, settings: Settings) -> None:
        before = {p: p.detach().clone() for p in self.parameters() if p.requires_grad}
        distances = self.name_distances()
        queue: list[Instance] = []

        def stored_for(batch: list[Instance]) -> list[Instance]:
            if not queue:
                queue.extend(self.curriculum(distances[self.labels_of(batch[:1])[0]]))
            return [queue.pop(0) for _ in range(min(len(batch), len(queue)))]

        self.match(task, settings, stored_for)
        with torch.no_grad():
            for parameter, start in before.items():
                parameter.lerp_(start, 1 - REPTILE_STEP)
            self.names = self.encode_names()

    def name_distances(self) -> Tensor:
        encoder = self.encoder
        tokens = [encoder.tensor(encoder.tokenizer.name_of(r)) for r in self.relations]
        vectors = torch.stack([encoder.trunk.embed(ids).mean(0) for ids in tokens])
        return (1 - cosines(vectors, vectors).square()).clamp(min=0).sqrt()

    def curriculum(self, distances: Tensor) -> list[Instance]:
        """The memory, from the nearest relation's sentences to the farthest one's."""
        order = distances[self.labels_of(self.memory)].argsort(stable=True)
        return [self.memory[row] for row in order.tolist()]
