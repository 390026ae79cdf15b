"""Experiments on this machine, in DVC's own queue."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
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
POLL_SECONDS = 1
RESTART_SECONDS = 20  # how often workers that have died are replaced
GRACE_SECONDS = 10  # a worker may set an experiment up, or collect it, for this long


def _jobs_that_fit(threads: int) -> int:
    from lgrp.model.hardware import Hardware

    if Hardware.detect().device.type == "cuda":
        return 1
    cores = psutil.cpu_count(logical=False) or 1
    return max(1, min(cores // threads, int(psutil.virtual_memory().total / BYTES_PER_JOB)))


def run_locally(
    experiments: list[Experiment], show: Callable[[str], None], threads: int, jobs: int | None
) -> Iterator[Outcome]:
    jobs = jobs or _jobs_that_fit(threads)
    os.environ.update(environment(threads))  # which the workers inherit
    try:
        with Repo() as repo:
            queue = repo.experiments.celery_queue
            waiting = _enqueue(repo, experiments)
            try:
                yield from _follow(queue, waiting, show, min(jobs, len(waiting)))
            except KeyboardInterrupt:
                queue.remove([e.stash_rev for e in queue.iter_queued() if e.name in waiting])
                queue.kill([e.stash_rev for e in queue.iter_active() if e.name in waiting], True)
                raise
    except DvcException as error:
        raise UserError(f"DVC: {error}") from error


def _enqueue(repo: Repo, experiments: list[Experiment]) -> dict[str, Experiment]:
    """By their names in the queue. Workers outlive a killed sweep, so some may be there."""
    queue, waiting = repo.experiments.celery_queue, {}
    present = [*queue.iter_queued(), *(e for e in queue.iter_active() if _is_alive(queue, e))]
    for experiment in experiments:
        name = next((e.name for e in present if experiment.key in (e.name or "")), None)
        if not name:
            name = experiment_name(experiment)
            repo.experiments.run(queue=True, name=name, params=experiment.overrides)
        waiting[name] = experiment
    return waiting


def _follow(
    queue: Any, waiting: dict[str, Experiment], show: Callable[[str], None], jobs: int
) -> Iterator[Outcome]:
    """Until `waiting` is empty."""
    started, last_seen = float("-inf"), dict.fromkeys(waiting, time.monotonic())
    while waiting:
        now = time.monotonic()
        queued = [entry for entry in queue.iter_queued() if entry.name in waiting]
        active = [entry for entry in queue.iter_active() if entry.name in waiting]
        if queued and now - started > RESTART_SECONDS:
            queue.start_workers(jobs)
            started = now
        last_seen |= {e.name: now for e in queued + [e for e in active if _is_alive(queue, e)]}
        done = {entry.name: (entry, result) for entry, result in queue.iter_done()}
        for name in list(waiting):
            if name in done:
                entry, result = done[name]
                yield Outcome(waiting.pop(name), bool(result), _log(queue, entry))
            elif now - last_seen[name] > GRACE_SECONDS and not _is_held(queue, name):
                # Its worker was killed, or it was removed. DVC would call it running for ever.
                lost = [entry for entry in active if entry.name == name]
                with suppress(DvcException):
                    queue.kill([entry.stash_rev for entry in lost], force=True)
                log = "".join(_log(queue, entry) for entry in lost)
                yield Outcome(waiting.pop(name), False, f"{log}\nIts worker has gone.")
        stages = (re.findall(r"Running stage '(.*)'", _log(queue, entry))[-1:] for entry in active)
        show(", ".join(stage for last in stages for stage in last))
        time.sleep(POLL_SECONDS)


def _is_alive(queue: Any, entry: Any) -> bool:
    # DVC rewrites the process's file in place, so it may be read half-written.
    with suppress(KeyError, ValueError, psutil.Error):
        process = psutil.Process(queue.proc[entry.stash_rev].pid)
        return any(entry.stash_rev in argument for argument in process.cmdline())
    return False


def _is_held(queue: Any, name: str) -> bool:
    """Whether a worker says that it has the experiment, or has just finished it."""
    said = str(queue.worker_status())
    return name in said or any(entry.name == name for entry, _ in queue.iter_done())


def _log(queue: Any, entry: Any) -> str:
    with suppress(KeyError, ValueError, OSError):
        return Path(queue.proc[entry.stash_rev].stdout).read_text(errors="replace")
    return f"It has no log: see the workers' logs in {queue.wdir}."
