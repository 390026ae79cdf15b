"""What all stages share: where things are, their settings, their log and their errors."""

import gc
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
import yaml

from lgrp.config import Section, Settings, parse_settings
from lgrp.errors import UserError
from lgrp.files import write_json
from lgrp.terminal import printable
from stages import STARTED

TASKS = Path("data/tasks")
PRETRAINED = Path("pretrained")
CHECKPOINTS = Path("checkpoints")
SOURCE = CHECKPOINTS / "source.json"
MODEL = CHECKPOINTS / "model"
LOGS = Path("metrics/logs")
SCORES = Path("metrics/tasks")
ANALYSIS = Path("metrics/analysis")
TABLES = Path("metrics/tables")
PLOTS = Path("metrics/plots")
SUMMARY = Path("metrics/summary.json")


def run(command: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(command)
    gc.freeze()  # what was imported stays: neither a collection nor the exit need walk it
    gc.enable()
    try:
        app()
    except UserError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)


def load_settings(stage: str) -> Settings:
    """Check all of params.yaml, then keep only what dvc.yaml declares for the stage.

    DVC wouldn't rerun a stage for a setting that it doesn't declare, so reading one must fail.
    """
    settings = parse_settings(yaml.safe_load(Path("params.yaml").read_bytes()))
    _keep_only(settings, definition(stage)["params"])
    return settings


def definition(stage: str) -> Any:
    entry = yaml.safe_load(Path("dvc.yaml").read_bytes())["stages"][stage]
    return entry.get("do", entry)


def _keep_only(section: Section, keys: list[str]) -> None:
    for name in type(section).model_fields:
        if name in keys:
            continue
        if inner := [key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")]:
            _keep_only(getattr(section, name), inner)
        else:
            delattr(section, name)


@contextmanager
def working() -> Iterator[dict[str, Any]]:
    """For the log: the time of a stage's own work, without starting, loading and saving."""
    log: dict[str, Any] = {}
    start = time.monotonic()
    yield log
    log["work_seconds"] = round(time.monotonic() - start, 1)


def peak_memory_gb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak * (1 if sys.platform == "darwin" else 1024) / 1e9, 2)


def write_log(stage: str, log: dict[str, Any]) -> None:
    """Times differ on every run, so they stay apart from what later training depends on."""
    cost = {"seconds": round(time.monotonic() - STARTED, 1), "peak_memory_gb": peak_memory_gb()}
    write_json(LOGS / f"{stage}.json", cost | log)
