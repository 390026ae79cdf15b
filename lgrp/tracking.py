"""A run's record as one MLflow run."""

import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when mlflow is imported
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # its seven wait for four minutes

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from lgrp.errors import UserError
from lgrp.evaluation.record import Record, fingerprint, flattened

FINGERPRINT_TAG = "lgrp.fingerprint"


def log_run(record: Record, plots: Path, experiment: str, root: Path) -> None:
    """Log the record unless it is there already.

    The store is `MLFLOW_TRACKING_URI`, or else `mlflow.db` in `root`.
    """
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    server = os.environ.get("MLFLOW_TRACKING_URI")
    uri = server or f"sqlite:///{root / 'mlflow.db'}"
    artifacts = None if server else (root / "mlruns").as_uri()
    try:
        # Experiments that end together would otherwise both create the database, and crash.
        with FileLock(root / "mlflow.db.lock"):
            _log(MlflowClient(uri), record, plots, experiment, artifacts)
    except MlflowException as error:
        raise UserError(
            f"MLflow refused the run or can't be reached: {error.message}\nThe results are kept. "
            "Check MLFLOW_TRACKING_URI and track.experiment, then run `dvc repro` again."
        ) from error


def _log(
    client: MlflowClient, record: Record, plots: Path, experiment: str, artifacts: str | None
) -> None:
    found = client.get_experiment_by_name(experiment)
    experiment_id = (
        found.experiment_id if found else client.create_experiment(experiment, artifacts)
    )
    same = f"tags.`{FINGERPRINT_TAG}` = '{fingerprint(record)}'"
    runs = client.search_runs([experiment_id], same)
    if any(run.info.status == "FINISHED" for run in runs):
        return
    for interrupted in runs:
        client.delete_run(interrupted.info.run_id)
    tags = {FINGERPRINT_TAG: fingerprint(record), "hardware": record["hardware"]}
    if record["commit"]:
        tags["mlflow.source.git.commit"] = record["commit"]
    now = round(1000 * time.time())
    started = now - 1000 * record["seconds"]  # so that the run's duration is the experiment's
    run_id = client.create_run(experiment_id, started, tags, record["name"]).info.run_id
    params = record["params"] | {"tasks": len(record["matrix"])}
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, now, step) for key, value, step in _metrics(record)],
        params=[Param(key, str(value)) for key, value in flattened(params).items()],
    )
    client.log_artifacts(run_id, str(plots), "plots")
    client.log_dict(run_id, record, "record.json")
    client.set_terminated(run_id, end_time=now)


def _metrics(record: Record) -> Iterator[tuple[str, float, int]]:
    """Key, value and step. The step is the task, but a loss's is its epoch, counted over tasks."""
    summary = record["summary"]
    for task, accuracy in enumerate(summary["accuracy"].values(), 1):
        yield "accuracy", accuracy, task
        yield "macro_f1", record["macro_f1"][task - 1], task
        for scored, value in enumerate(record["matrix"][task - 1], 1):
            yield f"task_accuracy/T{scored}", value, task
    for key in ("final_accuracy", "average_accuracy", "forgetting", "backward_transfer"):
        yield key, summary[key], 0
    for key in ("seconds", "peak_memory_gb"):
        yield key, record[key], 0
    epochs: Counter[str] = Counter()
    for name, log in record["stages"].items():
        stage, _, number = name.partition("@t")
        for key, value in log.items():
            if isinstance(value, int | float) and key != "peak_memory_gb":
                yield f"{key}/{stage}", value, int(number or 0)
        for loss, values in log.get("losses", {}).items():
            for value in values:
                epochs[key := f"loss/{stage}/{loss}"] += 1
                yield key, value, epochs[key]
