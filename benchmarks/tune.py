"""Compare settings on the validation split of FewRel's order 0, without DVC or checkpoints.

    python -m benchmarks.tune TRIALS.yaml FEWREL_DIR RESULTS.json --workers 8

Meant for a GPU, on which starting the pipeline's stages would take longer than training.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import typer
import yaml

from lgrp.config import parse_settings
from lgrp.data import fewrel
from lgrp.evaluation.scores import predict, score
from lgrp.files import write_json
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware
from lgrp.model.pretrained import fetch_pretrained


def run_trial(pretrained: Path, data_dir: Path, trial: dict[str, Any]) -> dict[str, Any]:
    settings, data = parse_settings(trial["settings"]), fewrel.load(data_dir, order=0)
    method = method_class(settings.method).new(Encoder(pretrained), settings.seed)
    for task in data.tasks(10):
        for phase in PHASES:
            log = method.run_phase(phase, task, settings)
    labels = [relation.label for relation in method.relations]
    predictions = predict(method.scores(data.validation).cpu().numpy(), data.validation, labels)
    return trial | {
        "final_accuracy": round(score(predictions, [labels])["accuracy"], 2),
        "largest_attention_weight": log.get("largest_attention_weight"),
    }


def main(
    trials: Path,
    data_dir: Path,
    results: Path,
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    seeds: int = 1,
    workers: int = 1,
) -> None:
    """TRIALS maps each trial's name to the settings that it changes."""
    runs = [
        {"name": name, "settings": changes | {"seed": seed}}
        for seed in range(seeds)
        for name, changes in yaml.safe_load(trials.read_bytes()).items()
    ]
    done: list[dict[str, Any]] = []
    about = {"encoder": encoder, "data": "FewRel, order 0, validation split"}
    about["hardware"] = str(Hardware.detect())
    threads = max(1, torch.get_num_threads() // workers)
    context = multiprocessing.get_context("spawn")  # CUDA doesn't survive a fork
    with (
        TemporaryDirectory() as scratch,
        ProcessPoolExecutor(workers, context, torch.set_num_threads, (threads,)) as pool,
    ):
        pretrained = Path(scratch, "pretrained")
        fetch_pretrained(encoder, pretrained)
        for result in pool.map(partial(run_trial, pretrained, data_dir), runs):
            print(result["name"], result["final_accuracy"], result["largest_attention_weight"])
            done.append(result)
            write_json(results, about | {"trials": done})


if __name__ == "__main__":
    typer.run(main)
