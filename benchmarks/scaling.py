"""Time and memory at ten times the sentences, and at ten times the relations.

python -m benchmarks.scaling FEWREL_DIR --record metrics/benchmarks/scaling.json

Two tasks with one epoch in each phase, then scoring a third as many sentences. A small encoder with
one layer that trains keeps the products from hiding what grows faster than they do.
"""

import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer

from benchmarks.common import new_extractor
from lgrp.data import fewrel
from lgrp.data.instance import Instance, Relation, Task, by_relation
from lgrp.evaluation.scores import predict, score
from lgrp.evaluation.summary import rounded
from lgrp.files import write_json
from lgrp.methods.base import PHASES
from stages.common import peak_memory_gb
from stages.report import commit

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETTINGS = """{
    memory_size: 10, prepare_encoder: {frozen_layers: 5}, replay: {epochs: 1}, distill: {epochs: 1},
    train: {epochs: 1, balance: false, memory_share: 0.0, reversed_share: 0.0, stray_share: 0.0}
}"""
SIZES = ((80, 42), (80, 420), (800, 42))  # relations, and training sentences for each


def cut(rows: list[Instance], parts: int, size: int) -> dict[str, list[Instance]]:
    """Each of FewRel's relations as `parts` relations of `size` sentences."""
    return by_relation(
        replace(row, relation=f"{label} {number // size}")
        for label, group in by_relation(rows).items()
        for number, row in enumerate(group[: parts * size])
    )


def measure(data_dir: Path, relations: int, size: int) -> dict[str, Any]:
    data, model = fewrel.load(data_dir, order=0), new_extractor(ENCODER, SETTINGS).contents
    groups = cut(data.train, relations // 80, size)
    labels = list(groups)
    seconds: dict[str, float] = Counter()  # type: ignore[assignment]
    for number, half in enumerate((labels[::2], labels[1::2]), 1):
        rows = [row for label in half for row in groups[label]]
        task = Task(number, [Relation(label, label) for label in half], rows)
        for phase in PHASES:
            start = time.monotonic()
            model.method.run_phase(phase, task, model.settings)
            seconds[phase] += time.monotonic() - start
    rows = [row for g in cut(data.validation, relations // 80, size // 3).values() for row in g]
    start, labels = time.monotonic(), [relation.label for relation in model.method.relations]
    score(predict(model.method.scores(rows).cpu().numpy(), rows, labels), [labels])
    seconds["evaluate"] = time.monotonic() - start
    return {
        "relations": relations,
        "sentences": relations * size,
        "seconds": dict(seconds) | {"all": sum(seconds.values())},
        "peak_memory_gb": peak_memory_gb(),
        "hardware": str(model.method.encoder.hardware),
    }


def main(data_dir: Path, record: Path | None = None) -> None:
    # A process for each size, so that each has its own peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as one:
        results = rounded([one.submit(measure, data_dir, *size).result() for size in SIZES])
    print(*results, sep="\n")
    if record:
        write_json(record, {"encoder": ENCODER, "commit": commit(), "sizes": results})


if __name__ == "__main__":
    typer.run(main)
