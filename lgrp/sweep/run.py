"""Run what a grid still lacks, and report on all of it."""

import sys
from pathlib import Path

from tqdm import tqdm

from lgrp.errors import UserError
from lgrp.evaluation.record import RUNS, Record
from lgrp.files import read_json, write_text
from lgrp.sweep.grid import Experiment, key_of
from lgrp.sweep.outcome import Outcome, Runner

LOGS = Path("sweep-logs")
LOG_LINES = 15
# A killed process can't be told from a failed one, and the cache makes a second try short.
ATTEMPTS = 2


def finished() -> dict[str, Record]:
    records = {}
    for file in RUNS.glob("*.json"):
        try:
            record = read_json(file)
        except ValueError as error:
            raise UserError(f"{file} is damaged ({error}). Restore or delete it.") from error
        records[key_of(record)] = record
    return records


def run_missing(experiments: list[Experiment], runner: Runner) -> list[Outcome]:
    """Returns the failures."""
    records = finished()
    missing = [experiment for experiment in experiments if experiment.key not in records]
    total, done = len(experiments), len(experiments) - len(missing)
    print(f"{total} experiments, of which {done} are finished.", file=sys.stderr)
    failures: list[Outcome] = []
    # The bar is for terminals; a file gets only the lines.
    with tqdm(total=total, initial=done, unit="run", disable=None) as progress:
        for _ in range(ATTEMPTS):
            failures = []
            for outcome in runner(missing, progress.set_postfix_str) if missing else ():
                write_text(_log_file(outcome), outcome.log)
                if outcome.succeeded:
                    done += 1
                    progress.update()
                else:
                    failures.append(outcome)
                verdict = "finished" if outcome.succeeded else "failed"
                progress.write(f"[{done}/{total}] {verdict}: {outcome.experiment}", sys.stderr)
            missing = [failure.experiment for failure in failures]
    return failures


def describe_failure(outcome: Outcome) -> str:
    lines = [line.rpartition("\r")[2] for line in outcome.log.split("\n") if line.strip()]
    ending = "".join(f"\n    {line}" for line in lines[-LOG_LINES:])
    return f"Failed: {outcome.experiment}\nThe end of {_log_file(outcome)}:{ending}\n"


def _log_file(outcome: Outcome) -> Path:
    return LOGS / f"{outcome.experiment.key}.log"
