"""The epochs and rates that apply where the settings leave them `null`."""

import math
from dataclasses import dataclass

from lgrp.config import Replay, Train

# A small task gets more epochs, so that it still gets this many steps.
MIN_TRAIN_STEPS = 100
MAX_TRAIN_EPOCHS = 40


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    rate: float  # the encoder's layers
    projection_rate: float  # the markers, and what lies between the encoder and a classifier
    classifier_rate: float

    @classmethod
    def of(cls, own: Train | Replay, epochs: int, rate: float) -> "Schedule":
        rates = own.projection_learning_rate, own.classifier_learning_rate
        return cls(epochs, own.batch_size, own.learning_rate or rate, *rates)


@dataclass(frozen=True)
class Recipe:
    min_train_epochs: int
    train_rate: float
    replay_epochs: int
    distill_epochs: int
    memory_rate: float

    def train_epochs(self, sentences: int, batch_size: int) -> int:
        needed = math.ceil(MIN_TRAIN_STEPS / math.ceil(sentences / batch_size))
        return max(self.min_train_epochs, min(needed, MAX_TRAIN_EPOCHS))

    def for_train(self, own: Train, sentences: int) -> Schedule:
        epochs = own.epochs or self.train_epochs(sentences, own.batch_size)
        return Schedule.of(own, epochs, self.train_rate)

    def for_replay(self, own: Replay, epochs: int | None = None) -> Schedule:
        """A method with one phase on the memory gets the epochs of LGRP's two."""
        choices = epochs, own.epochs, self.replay_epochs + self.distill_epochs
        return Schedule.of(own, next(n for n in choices if n is not None), self.memory_rate)


BASE = Recipe(1, 4e-5, replay_epochs=2, distill_epochs=1, memory_rate=2e-5)
SMALL = Recipe(2, 1e-4, replay_epochs=4, distill_epochs=2, memory_rate=5e-5)


def recipe_for(width: int) -> Recipe:
    """Narrow encoders, such as MiniLM, need higher rates and more epochs than BERT-base."""
    return BASE if width >= 768 else SMALL
