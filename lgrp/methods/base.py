"""What a method is: a state, five phases that change it, and a scoring rule."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from lgrp.config import Settings
from lgrp.data.instance import Instance, Relation, Task, by_relation
from lgrp.errors import UserError
from lgrp.model.encoder import Encoder
from lgrp.model.fit import LossesOf, fit
from lgrp.model.memory import typical_rows
from lgrp.model.optimiser import Rates
from lgrp.model.recipes import Schedule, recipe_for

PHASES = ("train", "select_memory", "build_prototypes", "replay", "distill")

Log = dict[str, Any]  # what a phase has to say of itself, as JSON
Features = Callable[[Sequence[Instance]], Tensor]


def _seed(seed: int, task: int, phase: str) -> None:
    """A phase draws the same numbers whether or not it has a process to itself."""
    torch.manual_seed(zlib.crc32(f"{seed} {task} {phase}".encode()))


class Method(nn.Module, ABC):
    """The state is `relations`, `memory`, and the module's parameters and buffers.

    Only these pass from one phase to the next. A parameter or buffer may change its shape.
    """

    # Tensors whose rows follow `relations` and `memory`, so lose a row when those do.
    PER_RELATION: ClassVar[tuple[str, ...]] = ()
    PER_SENTENCE: ClassVar[tuple[str, ...]] = ()
    # Until a check set calibrates them: the score that means no relation, and the scores' unit.
    FLOOR: ClassVar[float] = 0.0
    UNIT: ClassVar[float] = 0.1

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder, self.recipe = encoder, recipe_for(encoder.width)
        self.log: Log = {}  # of the phase that is running
        self.after_epoch: Callable[[], None] = lambda: None  # for whoever wants to watch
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
        self.log = {}
        getattr(self, f"on_{phase}")(task, settings)
        if not all(tensor.sum().isfinite() for tensor in self._state().values()):
            raise UserError(f"The model is not finite after {phase}. Lower the learning rates.")
        return self.log

    def _state(self) -> dict[str, Tensor]:
        trained = {name: p for name, p in self.named_parameters() if p.requires_grad}
        return {**trained, **dict(self.named_buffers())}

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        relations, memory = list(self.relations), list(self.memory)
        before = {name: tensor.detach().clone() for name, tensor in self._state().items()}
        try:
            yield
        except BaseException:
            self.relations, self.memory = relations, memory
            for name, tensor in self._state().items():
                tensor.data, tensor.grad = before[name], None
            raise

    def fit(self, losses_of: LossesOf, rows: int, schedule: Schedule, heads: Rates) -> None:
        """Train the encoder and `heads` on batches of row numbers, and log it."""
        if not schedule.epochs:
            return
        encoder, log = self.encoder, self.log
        own = (
            (encoder.trunk.parameters(), schedule.rate),
            ([encoder.added], schedule.projection_rate),
        )
        epochs, size = schedule.epochs, schedule.batch_size
        history = fit(losses_of, [*own, *heads], rows, epochs, size, self.after_epoch)
        for name, means in history.items():
            log.setdefault("losses", {}).setdefault(name, []).extend(means)
        for key, count in (("epochs", epochs), ("steps", epochs * math.ceil(rows / size))):
            log[key] = log.get(key, 0) + count
        log["learning_rate"] = schedule.rate

    def labels_of(self, instances: Sequence[Instance]) -> Tensor:
        """Each instance's index in `relations`."""
        index: dict[str | None, int] = {r.label: i for i, r in enumerate(self.relations)}
        return self.encoder.tensor([index[instance.relation] for instance in instances]).long()

    def keep_memory(self, wanted: Callable[[Instance], bool]) -> None:
        """Drop the other stored sentences, and the relations that are left with none."""
        self._keep_rows([wanted(row) for row in self.memory])
        left = {row.relation for row in self.memory}
        self._filter(self.PER_RELATION, [r.label in left for r in self.relations])
        self.relations = [r for r in self.relations if r.label in left]

    def drop_memory(self) -> None:
        """Keep nothing of any sentence. The method still scores, but can't learn."""
        self._keep_rows([False] * len(self.memory))

    def floor_and_unit(self) -> tuple[float, float]:
        return self.FLOOR, self.UNIT

    def drop_wording(self) -> bool:
        """Drop what else could give away the sentences' words. True if the scores change."""
        return False

    def _keep_rows(self, keep: list[bool]) -> None:
        self._filter(self.PER_SENTENCE, keep)
        self.memory = list(compress(self.memory, keep))

    def _filter(self, tensors: Sequence[str], keep: list[bool]) -> None:
        for name in tensors:
            rows = getattr(self, name)  # it may not cover the newest yet
            kept = rows[self.encoder.tensor(keep[: len(rows)]).bool()]
            setattr(self, name, nn.Parameter(kept) if isinstance(rows, nn.Parameter) else kept)

    def scores(self, instances: Sequence[Instance]) -> Tensor:
        return self.scores_of(self.features(instances))

    def memory_features(self) -> Tensor:
        """h for each stored sentence, between tasks. A method that has them at hand says so."""
        return self.features(self.memory)

    def memory_weights(self, settings: Settings) -> Tensor | None:
        """Each stored sentence's share of its relation's prototype, where the shares differ."""
        return None

    def check(self, settings: Settings) -> None:
        """Raise `UserError`, before any training, for settings that don't suit the encoder."""

    @abstractmethod
    def features(self, instances: Sequence[Instance]) -> Tensor:
        """h for each sentence, without dropout or gradients."""

    @abstractmethod
    def scores_of(self, features: Tensor) -> Tensor:
        """Sentences x relations; the highest score is the answer."""

    @abstractmethod
    def on_train(self, task: Task, settings: Settings) -> None:
        """Learn the task's relations, which are already in `relations`."""

    def on_select_memory(self, task: Task, settings: Settings) -> None:
        self.store_typical(task, settings, self.features)

    def store_typical(self, task: Task, settings: Settings, features: Features) -> None:
        """Keep each relation's most typical sentences, by k-means on h."""

        def typical(rows: list[Instance], count: int) -> list[Instance]:
            if not 0 < count < len(rows):  # there is no choice, so nothing to read
                return rows[:count]
            return [rows[k] for k in typical_rows(features(rows), count, restarts)]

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
                dropped = set(old) - set(typical(old, kept))
                self._keep_rows([row not in dropped for row in self.memory])
            self.memory += typical(rows, size - kept)
        self.log["stored_sentences"] = len(self.memory)

    def reselect_memory(self, task: Task, settings: Settings) -> None:
        """Choose the task's sentences again, as the encoder reads them now."""
        own = set(task.instances)
        self._keep_rows([row not in own for row in self.memory])
        self.on_select_memory(task, settings)

    def on_build_prototypes(self, task: Task, settings: Settings) -> None:
        """Summarise each relation for scoring."""

    def on_replay(self, task: Task, settings: Settings) -> None:
        """Train on the memory."""

    def on_distill(self, task: Task, settings: Settings) -> None:
        """Restore what the previous task's model knew."""
