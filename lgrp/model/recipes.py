"""The epochs and rates that apply where the settings leave them `null`."""

import math
from dataclasses import dataclass

# A small task gets more epochs, so that it still gets this many steps.
MIN_TRAIN_STEPS = 100
MAX_TRAIN_EPOCHS = 40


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


BASE = Recipe(1, 4e-5, replay_epochs=2, distill_epochs=1, memory_rate=2e-5)
SMALL = Recipe(2, 1e-4, replay_epochs=4, distill_epochs=2, memory_rate=5e-5)


def recipe_for(width: int) -> Recipe:
    """Narrow encoders, such as MiniLM, need higher rates and more epochs than BERT-base."""
    return BASE if width >= 768 else SMALL
