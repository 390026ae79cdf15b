"""Where a run's time and disk space go. Run it in a fresh clone, so that no stage is cached.

python -m benchmarks.whole_run --record metrics/benchmarks/NAME.json -- make fewrel
"""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import typer

from lgrp.evaluation.record import RECORD
from lgrp.evaluation.summary import rounded
from lgrp.files import read_json, write_json
from stages.common import CHECKPOINTS, PRETRAINED


def gigabytes(*folders: Path) -> float:
    """Files that are links to one another count once."""
    found = (file.stat() for folder in folders for file in folder.rglob("*") if file.is_file())
    return sum({file.st_ino: file.st_size for file in found}.values()) / 1e9


def main(command: list[str], record: Path | None = None) -> None:
    start = time.monotonic()
    subprocess.run(command, check=True)
    seconds, run = time.monotonic() - start, read_json(RECORD)
    work: Counter[str] = Counter()
    around: Counter[str] = Counter()  # starting, loading and saving; all of a stage that runs once
    for name, log in run["stages"].items():
        stage, own = name.partition("@")[0], log.get("work_seconds", 0)
        work[stage] += own
        around[stage] += log["seconds"] - own
    results = {key: run[key] for key in ("name", "hardware", "commit", "peak_memory_gb")} | {
        "seconds": seconds,
        "work_seconds": +work,
        "other_seconds": around | Counter({"DVC and the last stages": seconds - run["seconds"]}),
        "share_not_work": 1 - work.total() / seconds,
        "disk_gb": gigabytes(Path(".dvc/cache"), CHECKPOINTS, PRETRAINED),
    }
    print(json.dumps(rounded(results, 3), indent=1))
    if record:
        write_json(record, rounded(results, 3))


if __name__ == "__main__":
    typer.run(main)
