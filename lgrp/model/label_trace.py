"""Where labels and sentences lie in the encoder's space, as a task's training goes on."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from lgrp.data.instance import Task, by_relation
from lgrp.model.encoder import Encoder

FILE = "label_trace.safetensors"
RELATIONS, SENTENCES = 8, 15  # as many as a picture can show


class LabelTrace:
    """A tensor for each epoch looked at: a row for each label, and then the sentences' rows."""

    def __init__(self, encoder: Encoder, task: Task) -> None:
        relations, groups = task.relations[:RELATIONS], by_relation(task.instances)
        rows = [(n, row) for n, r in enumerate(relations) for row in groups[r.label][:SENTENCES]]
        self.encoder, self.sentences = encoder, [row for _, row in rows]
        self.labels = [encoder.tokenizer.name_of(relation) for relation in relations]
        self.tensors: dict[str, Tensor] = {"classes": torch.tensor([n for n, _ in rows])}
        self.epoch = 0
        self._look()

    def after_epoch(self) -> None:
        self.epoch += 1
        if self.epoch == 1:
            self._look()

    def save(self, folder: Path) -> None:
        self._look()
        save_file(self.tensors, folder / FILE)

    def _look(self) -> None:
        markers = self.encoder.read_sentences(self.sentences).unflatten(1, (2, -1)).mean(1)
        rows = torch.cat([self.encoder.read_labels(self.labels), markers])
        self.tensors[str(self.epoch)] = rows.cpu()
