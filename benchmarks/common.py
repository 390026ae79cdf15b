"""What the benchmarks of `Extractor` share."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from lgrp.evaluation.summary import rounded
from lgrp.extractor import Extractor, Prediction
from lgrp.files import write_json
from lgrp.model.hardware import avoid_page_faults
from lgrp.model_folder import STORED_SETTINGS
from stages.report import commit

BINS = 10


class Split(StrEnum):
    test = "test"
    validation = "validation"


def new_extractor(encoder: str, settings: str) -> Extractor:
    """`settings` is YAML for `Extractor`'s arguments: "{memory_size: 10, train: {epochs: 2}}"."""
    avoid_page_faults()
    return Extractor(encoder, **yaml.safe_load(settings))


def calibration_error(predictions: list[Prediction]) -> float:
    """The gap between score and accuracy in points, averaged over bins of score by their size."""
    gaps = [0.0] * BINS
    for prediction in predictions:
        right = prediction.best == prediction.instance.relation
        gaps[min(int(prediction.score * BINS), BINS - 1)] += prediction.score - right
    return 100 * sum(map(abs, gaps)) / len(predictions)


def publish(model: Extractor, data: str, results: dict[str, Any], record: Path | None) -> None:
    print(json.dumps(rounded(results)))
    if record:
        about = {
            "data": data,
            "hardware": str(model.contents.method.encoder.hardware),
            "commit": commit(),
            "settings": model.contents.settings.model_dump(include=STORED_SETTINGS),
        }
        write_json(record, results | about)
