"""What a method is: a state, five phases that change it, and a scoring rule."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from lgrp.config import Settings
from lgrp.data.instance import Instance, Relation, Task, by_relation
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

    # Buffers whose rows follow `relations` and `memory`, so lose a row when those do.
    PER_RELATION: ClassVar[tuple[str, ...]] = ()
    PER_SENTENCE: ClassVar[tuple[str, ...]] = ()

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.relations: list[Relation] = []
        self.memory: list[Instance] = []

    @classmethod
    def new(cls, encoder: Encoder, seed: int, frozen_layers: int = 0) -> Self:
        """The state before the first task."""
        encoder.freeze(frozen_layers)
        _seed(seed, 0, "new")
        return cls(encoder).to(encoder.hardware.device)

    def run_phase(self, phase: str, task: Task, settings: Settings) -> Log:
        _seed(settings.seed, task.number, phase)
        if phase == PHASES[0]:
            self.relations += [r for r in task.relations if r not in self.relations]
        log: Log | None = getattr(self, f"on_{phase}")(task, settings)
        return log or {}

    def labels_of(self, instances: Sequence[Instance]) -> Tensor:
        """Each instance's index in `relations`."""
        index: dict[str | None, int] = {r.label: i for i, r in enumerate(self.relations)}
        return self.encoder.tensor([index[instance.relation] for instance in instances])

    def keep_memory(self, wanted: Callable[[Instance], bool]) -> None:
        """Drop the other stored sentences, and the relations that are left with none."""
        self._keep_rows([wanted(row) for row in self.memory])
        left = {row.relation for row in self.memory}
        self._filter(self.PER_RELATION, [r.label in left for r in self.relations])
        self.relations = [r for r in self.relations if r.label in left]

    def drop_memory(self) -> None:
        """Keep nothing of any sentence. The method still scores, but can't learn."""
        self._keep_rows([False] * len(self.memory))

    def _keep_rows(self, keep: list[bool]) -> None:
        self._filter(self.PER_SENTENCE, keep)
        self.memory = list(compress(self.memory, keep))

    def _filter(self, buffers: Sequence[str], keep: list[bool]) -> None:
        for name in buffers:
            rows = self.get_buffer(name)  # it may not cover the newest yet
            setattr(self, name, rows[self.encoder.tensor(keep[: len(rows)]).bool()])

    def scores(self, instances: Sequence[Instance]) -> Tensor:
        return self.scores_of(self.features(instances))

    def memory_features(self) -> Tensor:
        """h for each stored sentence, between tasks. A method that has them at hand says so."""
        return self.features(self.memory)

    def check(self, settings: Settings) -> None:
        """Raise `UserError`, before any training, for settings that don't suit the encoder."""

    @abstractmethod
    def features(self, instances: Sequence[Instance]) -> Tensor:
        """h for each sentence, without dropout or gradients."""

    @abstractmethod
    def scores_of(self, features: Tensor) -> Tensor:
        """Sentences x relations; the highest score is the answer."""

    @abstractmethod
    def on_train(self, task: Task, settings: Settings) -> Log | None:
        """Learn the task's relations, which are already in `relations`."""

    def on_select_memory(self, task: Task, settings: Settings) -> Log | None:
        """Keep each relation's most typical sentences, by k-means on h."""
        size, restarts = settings.memory_size, settings.select_memory.restarts
        stored = {(row.pair, row.relation) for row in self.memory}
        distinct = {(row.pair, row.relation): row for row in task.instances}
        fresh = [row for key, row in distinct.items() if key not in stored]
        groups, olds = by_relation(fresh), by_relation(self.memory)
        for relation in task.relations:
            rows, old = groups.get(relation.label, []), olds.get(relation.label, [])
            # A known relation keeps half its places for its old sentences, or more if they're free.
            kept = min(len(old), max(size // 2, size - len(rows), 1))
            if kept < len(old):
                dropped = set(old) - set(self._typical(old, kept, restarts))
                self._keep_rows([row not in dropped for row in self.memory])
            self.memory += self._typical(rows, size - kept, restarts)
        return {"stored_sentences": len(self.memory)}

    def _typical(self, rows: list[Instance], count: int, restarts: int) -> list[Instance]:
        if not 0 < count < len(rows):  # there is no choice, so nothing to read
            return rows[:count]
        return [rows[k] for k in typical_rows(self.features(rows), count, restarts)]

    def on_build_prototypes(self, task: Task, settings: Settings) -> Log | None:
        return None

    def on_replay(self, task: Task, settings: Settings) -> Log | None:
        return None

    def on_distill(self, task: Task, settings: Settings) -> Log | None:
        return None
