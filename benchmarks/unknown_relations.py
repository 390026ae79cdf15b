"""An `Extractor` that knows 40 of FewRel's relations meets the other 40, and learns some of them.

python -m benchmarks.unknown_relations FEWREL_DIR --record metrics/benchmarks/NAME.json
"""

import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import typer
from sklearn.metrics import roc_auc_score

from benchmarks.common import Split, calibration_error, new_extractor, publish
from lgrp import Extractor
from lgrp.data import fewrel
from lgrp.data.instance import by_relation
from lgrp.extractor import ENCODER, Prediction

KNOWN = 40
FEW = 5


def percent_right(predictions: list[Prediction]) -> float:
    return 100 * fmean(p.relation == p.instance.relation for p in predictions)


def abstention(known: list[Prediction], unknown: list[Prediction]) -> dict[str, Any]:
    is_known = [True] * len(known) + [False] * len(unknown)
    return {
        "auroc_percent": 100 * roc_auc_score(is_known, [p.score for p in known + unknown]),
        "unknown_let_through": 100 * fmean(p.relation is not None for p in unknown),
        "known_answered_null": 100 * fmean(p.relation is None for p in known),
        "known_accuracy": percent_right(known),
        "calibration_error": calibration_error(known),
    }


def main(
    folder: Path,
    split: Split = Split.test,
    examples: int = 420,
    added: int = 3,
    encoder: str = ENCODER,
    settings: str = "{}",
    record: Path | None = None,
) -> None:
    """Order 0's first 40 relations are one lesson. Each of the next few is added to it alone."""
    data = fewrel.load(folder, order=0)
    names = {relation.label: relation.name for relation in data.relations}
    train, held_out = by_relation(data.train), by_relation(getattr(data, split.value))
    old, new = list(names)[:KNOWN], list(names)[KNOWN:]

    def predict(model: Extractor, labels: list[str]) -> list[Prediction]:
        return list(model.predict_all(row for label in labels for row in held_out[label]))

    def add(model: Extractor, label: str) -> dict[str, Any]:
        start = time.monotonic()
        model.learn(train[label][:FEW], descriptions=names)
        seconds, answers = time.monotonic() - start, predict(model, [label])
        return {
            "relation": names[label],
            "seconds": seconds,
            "old_accuracy": percent_right(predict(model, old)),
            "recall": percent_right(answers),
            "recall_at_threshold_0": 100 * fmean(p.best == label for p in answers),
        }

    model = new_extractor(encoder, settings)
    model.learn([row for label in old for row in train[label][:examples]], descriptions=names)
    [lesson] = model.contents.history
    results: dict[str, Any] = {"trained_on": sum(lesson["learned"].values())}
    results |= abstention(predict(model, old), predict(model, new))
    with TemporaryDirectory() as scratch:
        model.save(saved := Path(scratch, "model"))
        results["added"] = [add(Extractor.load(saved), label) for label in new[:added]]
    publish(model, f"FewRel, order 0, {split.value}", results, record)


if __name__ == "__main__":
    typer.run(main)
