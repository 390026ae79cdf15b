"""Experiments on a Ray cluster: each is one Ray task, which runs DVC in a copy of the project."""

import json
import logging
import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from dvc.repo import Repo

from lgrp.errors import UserError
from lgrp.evaluation.record import RECORD, RUNS, Record
from lgrp.files import write_json
from lgrp.sweep.grid import Experiment
from lgrp.sweep.outcome import Outcome, experiment_name
from lgrp.sweep.project import environment, git

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
except ImportError as error:
    raise UserError("--ray needs Ray. In the project's folder: pip install -e '.[ray]'") from error

POLL_SECONDS = 5


@dataclass(frozen=True)
class _Result:
    log: str
    record: Record | None = None
    bundle: bytes = b""  # the experiment's commit


def run_on_ray(
    experiments: list[Experiment], show: Callable[[str], None], address: str, threads: int
) -> Iterator[Outcome]:
    if not os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http://", "https://")):
        raise UserError("--ray: set MLFLOW_TRACKING_URI to a server that every node can reach.")
    mlflow = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    snapshot = _snapshot()
    _connect(address)
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if 0 < max(node.get("CPU", 0) for node in nodes) < threads:
            raise UserError(f"--threads: no node has {threads} CPUs.")
        gpus = int(any(node.get("GPU") for node in nodes))
        # Ray itself runs a task again whose worker or node has died.
        task, shared = ray.remote(_run).options(num_cpus=threads, num_gpus=gpus), ray.put(snapshot)
        waiting = {
            task.remote(shared, experiment_name(e), e.overrides, threads, mlflow): e
            for e in experiments
        }
        while waiting:
            show(f"{sum(node['Alive'] for node in ray.nodes())} nodes")
            for ready in ray.wait(list(waiting), timeout=POLL_SECONDS)[0]:
                try:
                    result = ray.get(ready)
                except ray.exceptions.RayError as error:
                    result = _Result(str(error))
                _keep(result)
                yield Outcome(waiting.pop(ready), bool(result.record), result.log)
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    try:
        if address != "auto":  # Ray would keep trying for minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname, place.port or 0), timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise UserError(f"--ray: no cluster answers at {address} ({error}).") from error


def _snapshot() -> bytes:
    """What DVC's queue would copy: the last commit and the changes to tracked files."""
    with Repo() as repo:
        if not (remote := repo.config["core"].get("remote")):
            raise UserError(
                "--ray: the nodes keep their checkpoints in a DVC remote that all can reach. "
                "Add one: dvc remote add --default NAME URL"
            )
        # As plain text: DVC would save its own kind of path as relative to the copy.
        url = str(repo.config["remote"][remote]["url"])
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "project")
        git("clone", "--depth", "1", Path.cwd().as_uri(), copy)
        changes = git("diff-index", "--patch", "--binary", "HEAD")
        git("-C", copy, "apply", "--index", "--allow-empty", given=changes)
        git("-C", copy, "config", "user.name", "lgrp sweep")
        git("-C", copy, "config", "user.email", "sweep@lgrp.invalid")
        # Only the address travels: the rest of config.local may hold credentials.
        with Repo(str(copy)) as repo, repo.config.edit("local") as config:
            config["core"]["remote"], config["remote"][remote] = remote, {"url": url}
        return Path(shutil.make_archive(str(copy), "gztar", copy)).read_bytes()


def _run(
    snapshot: bytes, name: str, overrides: list[str], threads: int, mlflow: dict[str, str]
) -> _Result:
    """On a node."""
    with TemporaryDirectory(prefix="lgrp-sweep-") as scratch:
        copy, archive, log = (Path(scratch, part) for part in ("project", "copy.tar.gz", "log"))
        archive.write_bytes(snapshot)
        shutil.unpack_archive(archive, copy, filter="data")
        with log.open("w", buffering=1) as output:

            def dvc(*arguments: str) -> bool:
                own = os.environ | environment(threads) | mlflow
                command = ["dvc", *arguments]
                done = subprocess.run(command, cwd=copy, env=own, stdout=output, stderr=output)
                return done.returncode == 0

            print(f"On {socket.gethostname()}, in {copy}", file=output)
            settings = [f"--set-param={override}" for override in overrides]
            ran = dvc("exp", "run", "--pull", "--name", name, *settings)
            # Also after a failure, for the next attempt. The files go first, then their index.
            pushed = dvc("push", "--no-run-cache") and dvc("push", "--run-cache")
        if not (ran and pushed):
            return _Result(log.read_text(errors="replace"))
        return _Result(
            log.read_text(errors="replace"),
            json.loads((copy / RECORD).read_bytes()),
            git("-C", copy, "bundle", "create", "-", f"--glob=refs/exps/*/{name}", "^HEAD"),
        )


def _keep(result: _Result) -> None:
    if result.record:
        with TemporaryDirectory() as scratch:
            Path(scratch, "bundle").write_bytes(result.bundle)
            git("fetch", Path(scratch, "bundle"), "refs/exps/*:refs/exps/*")
        write_json(RUNS / f"{result.record['name']}.json", result.record)
