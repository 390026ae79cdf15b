"""How well one model does on the relations that it has seen. Scores are in percent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score

from lgrp.data.instance import Instance


@dataclass(frozen=True)
class Prediction:
    id: str | None
    gold: str | None
    predicted: str | None  # None for a tie, which is never a hit
    score: float


def predict(
    scores: NDArray[np.floating], instances: Sequence[Instance], labels: Sequence[str]
) -> list[Prediction]:
    """`scores` is instances x labels."""
    predictions = []
    for instance, row in zip(instances, scores, strict=True):
        alone = (row == row.max()).sum() == 1
        predicted = labels[row.argmax()] if alone else None
        predictions.append(Prediction(instance.id, instance.relation, predicted, float(row.max())))
    return predictions


def score(predictions: Sequence[Prediction], tasks: Sequence[Sequence[str]]) -> dict[str, Any]:
    """`tasks` lists the labels of each task seen so far."""
    labels = [label for task in tasks for label in task]

    def accuracy(among: Sequence[str]) -> float:
        hits = [p.predicted == p.gold for p in predictions if p.gold in among]
        return 100 * sum(hits) / len(hits)

    gold, predicted = [p.gold for p in predictions], [p.predicted or "" for p in predictions]
    return {
        "accuracy": accuracy(labels),
        "macro_f1": 100
        * f1_score(gold, predicted, labels=labels, average="macro", zero_division=0),
        "task_accuracy": [accuracy(task) for task in tasks],
        "relation_accuracy": {label: accuracy([label]) for label in labels},
    }
