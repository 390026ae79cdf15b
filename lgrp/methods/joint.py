"""The upper bound: keep every sentence, whatever `memory_size`, and train on all for each task."""

from lgrp.config import Settings
from lgrp.data.instance import Task
from lgrp.methods.shared.classifier import Classifier


class Joint(Classifier):
    def on_train(self, task: Task, settings: Settings) -> None:
        self.add_rows()
        seen = self.memory + task.instances
        self.classify(seen, self.recipe.for_train(settings.train, len(seen)), settings)

    def on_select_memory(self, task: Task, settings: Settings) -> None:
        self.memory += task.instances
        self.log["stored_sentences"] = len(self.memory)
