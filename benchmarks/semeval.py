"""`Extractor` on SemEval-2010 Task 8, taught in lessons or all at once.

python -m benchmarks.semeval SEMEVAL_DIR --lessons 3 --record metrics/benchmarks/NAME.json
"""

import random
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import typer

from benchmarks.common import Split, calibration_error, new_extractor, publish
from lgrp import Extractor, read
from lgrp.data.instance import Instance, by_relation
from lgrp.extractor import ENCODER

VALIDATION_ROWS = 1000  # taken from the training file

Answer = tuple[str, bool] | None  # a relation and whether the pair reads forwards; None for Other


def official_f1(gold: Sequence[Answer], answers: Sequence[Answer]) -> float:
    """The task's score: macro F1 over the relations, in which a wrong direction is an error."""

    def f1(label: str) -> float:
        due, given = ([a for a in side if a and a[0] == label] for side in (gold, answers))
        right = sum(g == a for g, a in zip(gold, answers, strict=True) if g and g[0] == label)
        return 200 * right / (len(due) + len(given))

    return fmean(map(f1, {answer[0] for answer in gold if answer}))


def scores(model: Extractor, rows: list[Instance]) -> dict[str, float]:
    """The reader puts the head first, which gives the direction away. So ask both ways."""
    gold: list[Answer] = [
        None if row.relation == "Other" else (str(row.relation), row.head.start < row.tail.start)
        for row in rows
    ]
    given = list(model.predict_all(rows))
    swapped = list(model.predict_all(row.swapped() for row in rows))
    answers: list[Answer] = []
    for both in zip(given, swapped, strict=True):
        best = max(both, key=lambda prediction: prediction.score)
        forwards = best.instance.head.start < best.instance.tail.start
        answers.append((best.relation, forwards) if best.relation else None)
    related = [p for p in swapped if p.instance.relation != "Other"]
    as_given: list[Answer] = [(p.relation, True) if p.relation else None for p in given]
    return {
        "official_macro_f1": official_f1(gold, answers),
        "macro_f1_with_direction_given": official_f1([g and (g[0], True) for g in gold], as_given),
        "swapped_pairs_still_answered": 100
        * fmean(p.relation == p.instance.relation for p in related),
        "calibration_error": calibration_error(given),
    }


def main(
    folder: Path,
    lessons: int = 3,
    split: Split = Split.test,
    encoder: str = ENCODER,
    settings: str = "{}",
    record: Path | None = None,
) -> None:
    """Each lesson has an equal share of the relations, in alphabetical order, and of Other."""
    train = read(folder / "TRAIN_FILE.TXT")
    random.Random(0).shuffle(train)
    if split == Split.test:
        rows = read(folder / "TEST_FILE_FULL.TXT")
    else:
        rows, train = train[:VALIDATION_ROWS], train[VALIDATION_ROWS:]
    groups = by_relation(train)
    other, labels = groups.pop("Other"), sorted(groups)
    model, start = new_extractor(encoder, settings), time.monotonic()
    for lesson in range(lessons):
        share = labels[lesson * len(labels) // lessons : (lesson + 1) * len(labels) // lessons]
        print(model.learn([r for label in share for r in groups[label]] + other[lesson::lessons]))
    results = {"lessons": lessons, "seconds": time.monotonic() - start} | scores(model, rows)
    publish(model, f"SemEval-2010 Task 8, {split.value}", results, record)


if __name__ == "__main__":
    typer.run(main)
