"""lgrp as `learn` and `predict` run it, and the matrix products that limit it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import torch

from lgrp.bench.timing import Job
from lgrp.data.instance import Instance, Relation, Task, by_relation
from lgrp.extractor import Extractor
from lgrp.model.hardware import Hardware, avoid_page_faults
from lgrp.model.int8 import Int8Weights


class Ours:
    def __init__(self, pretrained: Path, hardware: Hardware, examples: list[Instance]) -> None:
        avoid_page_faults()
        self.hardware, self.pretrained, self.examples = hardware, pretrained, examples
        self.copies = 0

    def job(self, name: str) -> Job:
        jobs: dict[str, Job] = {"train": self._train, "predict": self._predict}
        return jobs.get(name) or self._multiply(name.removeprefix("multiply "))

    def _new(self) -> Extractor:
        # Without `balance`, which would repeat some sentences, so that all can be counted.
        train = {"epochs": 1, "balance": False}
        return Extractor(self.pretrained, device=self.hardware.device.type, train=train)

    @cached_property
    def _learner(self) -> Extractor:
        return self._new()

    @cached_property
    def _predictor(self) -> Extractor:
        model = self._new()
        model.learn(self.examples, hold_out=False)
        return model

    def _unseen(self, sentences: list[Instance], passes: int) -> list[Instance]:
        """Under new ids, so that every pass has to tokenise them."""
        start, self.copies = self.copies, self.copies + passes
        return [replace(row, id=copy) for copy in range(start, self.copies) for row in sentences]

    def _train(self, sentences: list[Instance], passes: int) -> Callable[[], int]:
        """The train phase, with its tokenising and its new optimiser."""
        model, rows = self._learner.contents, self._unseen(sentences, passes)
        task = Task(1, [Relation(label, label) for label in by_relation(rows)], rows)

        def run() -> int:
            model.method.run_phase("train", task, model.settings)
            return len(rows)

        return run

    def _predict(self, sentences: list[Instance], passes: int) -> Callable[[], int]:
        model, rows = self._predictor, self._unseen(sentences, passes)
        return lambda: sum(1 for _ in model.predict_all(rows))

    def _multiply(self, precision: str) -> Job:
        """Products of large square matrices; it counts operations, not sentences."""
        size = 2048 if self.hardware.device.type == "cpu" else 8192
        matrix = torch.randn(size, size, device=self.hardware.device)
        if precision == "int8":  # torch._int_mm has no fast kernel without VNNI
            codes = torch.randint(256, (size, size), dtype=torch.uint8)
            multiply = partial(Int8Weights(matrix).times, codes, 0, torch.float32)
        else:
            matrix = matrix.to(self.hardware.matmul_dtype)
            multiply = partial(torch.mm, matrix, matrix.T)

        def run(passes: int) -> int:
            for _ in range(passes):
                multiply()
            return passes * 2 * size**3

        return lambda _, passes: lambda: run(passes)
