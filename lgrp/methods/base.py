"""What a method is: a state, five phases that change it, and a scoring rule."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from lgrp.config import Settings
from lgrp.data.instance import Instance, Relation, Task
from lgrp.model.encoder import Encoder
from lgrp.model.memory import typical_rows

PHASES = ("train", "select_memory", "build_prototypes", "replay", "distill")

Log = dict[str, Any]  # what a phase has to say of itself, as JSON


def _seed(seed: int, task: int, phase: str) -> None:
    """A phase draws the same numbers whether or not it has a process to itself."""
    torch.manual_seed(zlib.crc32(f"{seed} {task} {phase}".encode()))


class Method(nn.Module, ABC):
    """The state is `relations`, `memory`, and the module's parameters and buffers.

    Only these pass from one phase to the next. A parameter or buffer may change its shape.
    """

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.relations: list[Relation] = []
        self.memory: list[Instance] = []

    @classmethod
    def new(cls, encoder: Encoder, seed: int) -> Self:
        """The state before the first task."""
        _seed(seed, 0, "new")
        return cls(encoder).to(encoder.hardware.device)

    def run_phase(self, phase: str, task: Task, settings: Settings) -> Log:
        _seed(settings.seed, task.number, phase)
        if phase == PHASES[0]:
            self.relations += task.relations
        log: Log | None = getattr(self, f"on_{phase}")(task, settings)
        return log or {}

    def labels_of(self, instances: Sequence[Instance]) -> Tensor:
        """Each instance's index in `relations`."""
        index: dict[str | None, int] = {r.label: i for i, r in enumerate(self.relations)}
        return self.encoder.tensor([index[instance.relation] for instance in instances])

    def check(self, settings: Settings) -> None:
        """Raise `UserError`, before any training, for settings that don't suit the encoder."""

    @abstractmethod
    def features(self, instances: Sequence[Instance]) -> Tensor:
        """h for each sentence, without dropout or gradients."""

    @abstractmethod
    def scores(self, instances: Sequence[Instance]) -> Tensor:
        """Sentences x relations; the highest score is the answer."""

    @abstractmethod
    def on_train(self, task: Task, settings: Settings) -> Log | None:
        """Learn the task's relations, which are already the last ones in `relations`."""

    def on_select_memory(self, task: Task, settings: Settings) -> Log | None:
        """Keep each new relation's most typical sentences, by k-means on h."""
        # A repeated row would be stored twice.
        distinct = list({(i.text, i.head, i.tail, i.relation): i for i in task.instances}.values())
        features = self.features(distinct)
        size, restarts = settings.memory_size, settings.select_memory.restarts
        for relation in task.relations:
            rows = [row for row, i in enumerate(distinct) if i.relation == relation.label]
            self.memory += [distinct[rows[k]] for k in typical_rows(features[rows], size, restarts)]
        return {"stored_sentences": len(self.memory)}

    def on_build_prototypes(self, task: Task, settings: Settings) -> Log | None:
        return None

    def on_replay(self, task: Task, settings: Settings) -> Log | None:
        return None

    def on_distill(self, task: Task, settings: Settings) -> Log | None:
        return None
