import os
from pathlib import Path

from lgrp.evaluation.record import RECORD, RUNS
from lgrp.files import read_json, write_json
from lgrp.tracking import log_run
from stages.common import PLOTS, load_settings, run


def main() -> None:
    """Print the results, log them to MLflow and, if asked, publish the run's record."""
    settings, record = load_settings("track").track, read_json(RECORD)
    # A queued or temporary experiment runs in a copy; its results belong to the workspace.
    root = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    summary = record["summary"]
    print(f"\n{record['name']}: {record['split']} accuracy (%) over all relations seen")
    print("".join(f"{task:>7}" for task in summary["accuracy"]))
    print("".join(f"{value:7.1f}" for value in summary["accuracy"].values()))
    print(f"Forgetting {summary['forgetting']:.1f}, macro F1 {summary['macro_f1']:.1f}\n")
    print(f"Plots:   {PLOTS}/")
    if settings.record:
        file = RUNS / f"{record['name']}.json"
        write_json(root / file, record)
        print(f"Record:  {file}")
    log_run(record, PLOTS, settings.experiment, root)
    on_server = os.environ.get("MLFLOW_TRACKING_URI")
    print("MLflow:  logged to MLFLOW_TRACKING_URI\n" if on_server else "MLflow:  lgrp ui\n")


if __name__ == "__main__":
    run(main)
