"""A run's record: its settings, results and cost in one JSON object. See docs/pipeline.md."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lgrp.config import Settings, public_name
from lgrp.evaluation.summary import summarise
from lgrp.files import digest

Record = dict[str, Any]

RECORD = Path("metrics/run.json")
RUNS = Path("metrics/runs")
SOURCE = ("lgrp", "stages")
SHORT_NAMES = {"bert-base-uncased": "bert", "all-MiniLM-L6-v2": "minilm"}
MAX_NAME_LENGTH = 150  # well inside what file systems and MLflow take


def make_record(
    params: dict[str, Any],
    plan: dict[str, Any],
    after_tasks: Sequence[dict[str, Any]],
    stages: dict[str, dict[str, Any]],
    analysis: dict[str, Any],
    commit: str | None,
    code: str,
) -> Record:
    """`stages` maps each stage's name to its log; `code` is a digest of the source."""
    relations = {
        label: {"name": name, "task": task + 1}
        | {"accuracy": [scores["relation_accuracy"][label] for scores in after_tasks[task:]]}
        for task, names in enumerate(plan["tasks"])
        for label, name in names.items()
    }
    hardware = {log["hardware"] for log in stages.values() if "hardware" in log}
    return {
        "name": run_name(params, plan["published_tasks"]),
        "params": params,
        # Not rounded: a table would round again, and 91.354 would come out as 91.3.
        "summary": summarise(after_tasks),
        "split": params["evaluate"]["split"],
        "seconds": round(sum(log["seconds"] for log in stages.values())),
        "peak_memory_gb": max(log["peak_memory_gb"] for log in stages.values()),
        "hardware": "; ".join(sorted(hardware)),
        "commit": commit,
        "code": code,
        "data": stages["split"].pop("data"),
        "sentences": plan["sentences"],
        "matrix": [scores["task_accuracy"] for scores in after_tasks],
        "macro_f1": [scores["macro_f1"] for scores in after_tasks],
        "relations": relations,
        "analysis": analysis,
        "stages": {
            name: {key: value for key, value in log.items() if key != "hardware"}
            for name, log in stages.items()
        },
    }


def public_params(settings: Settings) -> dict[str, Any]:
    params = settings.model_dump(exclude={"track"}, warnings=False)
    return params | {key: public_name(params[key]) for key in ("data_dir", "encoder")}


def source_digest() -> str:
    return digest(*map(Path, SOURCE), pattern="*.py")


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"train": {"epochs": 1}} as {"train.epochs": 1}."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def run_name(params: dict[str, Any], published_tasks: int | None) -> str:
    """METHOD-DATASET-ENCODER-orderN, then each setting that isn't at its default."""
    encoder = Path(params["encoder"]).name
    parts = [params["method"], params["dataset"], SHORT_NAMES.get(encoder, encoder)]
    parts.append(f"order{params['order']}")
    if len(params["tasks"]["prev"]) != published_tasks:
        parts.append(f"tasks={len(params['tasks']['prev'])}")
    named = ("method", "dataset", "data_dir", "encoder", "order", "tasks")
    defaults = flattened(Settings().model_dump())
    for key, value in flattened(params).items():
        if key.partition(".")[0] not in named and value != defaults[key]:
            parts.append(f"{key}={str(value).lower()}")
    name = re.sub(r"[^\w.=-]", "_", "-".join(parts))
    if len(name) > MAX_NAME_LENGTH:
        return f"{name[:MAX_NAME_LENGTH]}-{_digest(name)[:8]}"
    return name


def fingerprint(record: Record) -> str:
    """Equal for the same settings, code and results, whenever and wherever they were run."""
    return _digest([record[key] for key in ("params", "code", "summary", "matrix", "relations")])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
