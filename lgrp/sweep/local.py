"""Experiments on this machine, in DVC's own queue."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import psutil
from dvc.exceptions import DvcException
from dvc.repo import Repo

from lgrp.errors import UserError
from lgrp.sweep.grid import Experiment
from lgrp.sweep.outcome import Outcome, experiment_name
from lgrp.sweep.project import environment

BYTES_PER_JOB = 4e9  # what BERT-base needs
POLL_SECONDS = 1  # at least
POLL_SHARE = 0.02  # of one core, at most
RESTART_SECONDS = 20  # how often workers that have died are replaced
GRACE_SECONDS = 10  # a worker may set an experiment up, or collect it, for this long


@dataclass
class _Run:
    experiment: Experiment
    entry: Any  # in DVC's queue
    missing_since: float | None = None  # active, but without a live process


def _jobs_that_fit(threads: int) -> int:
    from lgrp.model.hardware import Hardware

    if Hardware.detect().device.type == "cuda":
        return 1
    cores = psutil.cpu_count(logical=False) or 1
    return max(1, min(cores // threads, int(psutil.virtual_memory().total / BYTES_PER_JOB)))


def run_locally(
    experiments: list[Experiment], show: Callable[[str], None], threads: int, jobs: int | None
) -> Iterator[Outcome]:
    jobs = min(jobs or _jobs_that_fit(threads), len(experiments))
    try:
        with Repo() as repo:
            queue, runs = repo.experiments.celery_queue, []
            try:
                for experiment in experiments:
                    show(f"queueing {experiment}")
                    runs.append(_Run(experiment, _entry(repo, experiment)))
                yield from _follow(queue, list(runs), show, threads, jobs)
            except KeyboardInterrupt:
                ours = [run.entry for run in runs]
                queue.remove([e.stash_rev for e in queue.iter_queued() if e in ours])
                for entry in [e for e in queue.iter_active() if e in ours]:
                    _kill(queue, entry)
                raise
    except DvcException as error:
        raise UserError(f"DVC: {error}") from error


def _entry(repo: Repo, experiment: Experiment) -> Any:
    """Its entry in the queue. Workers outlive a killed sweep, so it may be there already."""
    queue = repo.experiments.celery_queue
    for entry in [*queue.iter_queued(), *(e for e in queue.iter_active() if _process(queue, e))]:
        if experiment.key in (entry.name or ""):
            return entry
    name = experiment_name(experiment)
    repo.experiments.run(queue=True, name=name, params=experiment.overrides)
    return next(e for e in chain(queue.iter_queued(), queue.iter_active()) if e.name == name)


def _follow(
    queue: Any, waiting: list[_Run], show: Callable[[str], None], threads: int, jobs: int
) -> Iterator[Outcome]:
    started = float("-inf")
    while waiting:
        # DVC rereads every message that its workers ever sent, so listing gets dearer by the hour.
        busy = time.thread_time()
        now, queued, active = time.monotonic(), [*queue.iter_queued()], [*queue.iter_active()]
        pause = max(POLL_SECONDS, (time.thread_time() - busy) / POLL_SHARE)
        alive = [entry for entry in active if _process(queue, entry)]
        if queued and len(alive) < jobs and now - started > RESTART_SECONDS:
            _start_workers(threads, jobs)
            started = now
        for run in list(waiting):
            entry = run.entry
            if entry in queued + alive:
                run.missing_since = None
            elif entry not in active:
                waiting.remove(run)
                yield Outcome(run.experiment, _succeeded(queue, entry), _log(queue, entry))
            elif run.missing_since is None:
                run.missing_since = now
            elif now - run.missing_since > GRACE_SECONDS and _is_abandoned(queue, entry):
                with suppress(DvcException):  # or DVC would call it running for ever
                    queue.kill([entry.stash_rev], force=True)
                waiting.remove(run)
                yield Outcome(run.experiment, False, f"{_log(queue, entry)}\nIts worker died.")
        stages = (re.findall(r"Running stage '(.*)'", _log(queue, entry)) for entry in alive)
        show(", ".join(own[-1] for own in stages if own))
        if waiting:
            time.sleep(pause)


def _start_workers(threads: int, jobs: int) -> None:
    # Without our output, which the workers would hold open until they end.
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = ["dvc", "queue", "start", f"--jobs={jobs}"]
    if subprocess.run(command, env=os.environ | environment(threads), **quiet).returncode:
        raise UserError("DVC's workers did not start. Run `dvc queue start` to see why.")


def _kill(queue: Any, entry: Any) -> None:
    """DVC kills only its own process, and would leave the stage to run for minutes."""
    process = _process(queue, entry)
    stage = process.children(recursive=True) if process else []
    queue.kill([entry.stash_rev], force=True)
    for child in stage:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _succeeded(queue: Any, entry: Any) -> bool:
    with suppress(FileNotFoundError):  # it was removed, or could not be set up
        return bool(queue.get_result(entry))
    return False


def _process(queue: Any, entry: Any) -> psutil.Process | None:
    """The one that runs the experiment, while it lives."""
    # DVC rewrites the process's file in place, so it may be read half-written.
    with suppress(KeyError, ValueError, psutil.Error):
        process = psutil.Process(queue.proc[entry.stash_rev].pid)
        if any(entry.stash_rev in argument for argument in process.cmdline()):
            return process
    return None


def _is_abandoned(queue: Any, entry: Any) -> bool:
    """No worker says that it has the experiment, and yet it isn't over."""
    return entry.stash_rev not in str(queue.worker_status()) and entry in queue.iter_active()


def _log(queue: Any, entry: Any) -> str:
    with suppress(KeyError, ValueError, OSError):
        return Path(queue.proc[entry.stash_rev].stdout).read_text(errors="replace")
    return f"It has no log: see the workers' logs in {queue.wdir}."
