"""The lower bound: train on each new task, and keep no sentence of the earlier ones."""

from lgrp.config import Settings
from lgrp.data.instance import Task
from lgrp.methods.shared.classifier import Classifier


class Finetune(Classifier):
    def on_select_memory(self, task: Task, settings: Settings) -> None:
        """There is no memory."""
