"""How well one model does on the relations that it has seen. Scores are in percent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lgrp.data.instance import NEGATIVE, Instance

CONFUSIONS = 10


@dataclass(frozen=True)
class Prediction:
    id: int | str | None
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
    gold, answered = Counter(p.gold for p in predictions), Counter(p.predicted for p in predictions)
    hits = Counter(p.gold for p in predictions if p.predicted == p.gold)

    def accuracy(among: Sequence[str]) -> float:
        return 100 * sum(hits[label] for label in among) / sum(gold[label] for label in among)

    return {
        "accuracy": accuracy(labels),
        "macro_f1": fmean(200 * hits[r] / (gold[r] + answered[r]) for r in labels),
        "task_accuracy": [accuracy(task) for task in tasks],
        "relation_accuracy": {label: accuracy([label]) for label in labels},
    }


def confusions(pairs: Iterable[tuple[str, str | None]]) -> list[dict[str, Any]]:
    """The commonest mistakes among (gold, answer) pairs."""
    wrong = Counter(pair for pair in pairs if pair[0] != pair[1])
    return [
        {"relation": gold, "predicted": answer, "count": count}
        for (gold, answer), count in wrong.most_common(CONFUSIONS)
    ]


def score_answers(gold: list[str], answers: list[str], known: Sequence[str]) -> dict[str, Any]:
    """For a model that may answer `NEGATIVE`. As in SemEval, macro F1 leaves that class out."""
    from sklearn.metrics import precision_recall_fscore_support  # takes two seconds

    labels = sorted({*gold, *answers})
    table = precision_recall_fscore_support(gold, answers, labels=labels, zero_division=0)
    relations = {
        label: {"precision": 100 * p, "recall": 100 * r, "f1": 100 * f1, "examples": int(count)}
        for label, p, r, f1, count in zip(
            labels, *(column.tolist() for column in table), strict=True
        )
    }
    related = sorted(set(gold) - {NEGATIVE})
    pairs = list(zip(gold, answers, strict=True))
    return {
        "accuracy": 100 * sum(right == answer for right, answer in pairs) / len(gold),
        "macro_f1": fmean([relations[label]["f1"] for label in related] or [0]),
        "relations": relations,
        "confusions": confusions(pairs),
        "unknown": [label for label in related if label not in known],
    }
