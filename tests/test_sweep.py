"""One small grid through DVC's queue, and through a Ray cluster with an MLflow server."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import psutil
import pytest
from helpers import ROOT, free_port, serving
from project import Project

from lgrp import Extractor
from lgrp.sweep.grid import Experiment
from lgrp.sweep.local import _follow, _Run, run_locally
from lgrp.sweep.project import git

GRID = "- {memory_size: 3, order: [0, 1]}\n"
FAILING = "- {method: no-such-method}\n"


def new_project(folder, encoder):
    project = Project(folder, encoder, tasks=1)
    # Not committed, so it has to travel with each experiment.
    file = project.folder / "params.yaml"
    file.write_text(file.read_text().replace("seed: 0", "seed: 7"))
    return project


def wait_for(find):
    for _ in range(1200):
        if found := find():
            return found
        time.sleep(0.1)
    raise TimeoutError


def sweep_with_a_killed_worker(project, is_worker, *options):
    """Kills the first worker that gets as far as training, and all that it has started."""

    def worker():
        assert sweep.poll() is None, sweep.communicate()
        for process in psutil.process_iter(["cmdline"]):
            with suppress(psutil.Error):
                training = "stages.train" in (process.info["cmdline"] or ())
                if training and process.environ().get("STAGE_TRACE") == str(project.trace):
                    return next(p for p in process.parents() if is_worker(" ".join(p.cmdline())))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = ["lgrp", "sweep", "grid.yaml", *options]
    sweep = subprocess.Popen(command, cwd=project.folder, env=project.environment, **pipes)
    try:
        victim = wait_for(worker)
        for process in [victim, *victim.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        sweep.table, sweep.notes = sweep.communicate(timeout=400)
    finally:
        sweep.kill()
    return sweep


def records(project):
    found = (json.loads(f.read_text()) for f in (project.folder / "metrics/runs").iterdir())
    return {record["params"]["order"]: record for record in found}


def experiments(project):
    return project.run("dvc", "exp", "list", "--name-only").split()


@pytest.fixture(scope="module")
def local(tmp_path_factory, tiny_source):
    project = new_project(tmp_path_factory.mktemp("local"), tiny_source)
    (project.folder / "grid.yaml").write_text(FAILING + GRID)
    project.sweep = sweep_with_a_killed_worker(project, lambda c: "queue-worker" in c, "--jobs=2")
    project.stages = [json.loads(line)["stage"] for line in project.trace.read_text().splitlines()]
    return project


def test_a_killed_worker_and_a_failed_run_stop_nothing_else(local):
    assert local.sweep.returncode == 1
    assert "Failed: method=no-such-method" in local.sweep.notes
    assert "method: got 'no-such-method'" in local.sweep.notes
    assert local.sweep.notes.count("Failed: ") == 1
    assert [(r["params"]["seed"], r["params"]["memory_size"]) for r in records(local).values()] == [
        (7, 3)
    ] * 2
    mean = sum(record["summary"]["final_accuracy"] for record in records(local).values()) / 2
    [row] = [row for row in local.sweep.table.splitlines() if "2 of 2" in row]
    assert f"{mean:.1f} ± " in row
    assert len(local.runs()) == len(experiments(local)) == 2
    assert local.stages.count("split") <= 3  # the second attempts took theirs from the cache
    assert local.run("git", "diff", "--name-only").split() == ["params.yaml"]


def test_a_second_sweep_skips_what_is_finished(local):
    (local.folder / "grid.yaml").write_text(GRID)
    assert "2 experiments, of which 2 are finished" in local.run("lgrp", "sweep", "grid.yaml")
    assert local.ran == {}


def test_ctrl_c_stops_the_stage_that_is_running(tmp_path, monkeypatch):
    def press_ctrl_c_once_it_runs(_):
        if found := [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == endless]:
            running.extend(found)
            raise KeyboardInterrupt

    endless, running = ["sleep", f"60.{os.getpid()}"], []
    monkeypatch.chdir(tmp_path)
    Path("dvc.yaml").write_text(f"stages: {{wait: {{cmd: {' '.join(endless)}}}}}")
    Path("params.yaml").write_text("seed: 0")
    Path(".dvc").mkdir()
    for name in (".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, name)
    git("init")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.com")
    git("add", "--all")
    git("commit", "--message", "test")
    experiment = Experiment({}, ["seed=1"], {}, "key")
    with pytest.raises(KeyboardInterrupt):
        list(run_locally([experiment], press_ctrl_c_once_it_runs, threads=1, jobs=1))
    assert psutil.wait_procs(running, timeout=10)[1] == []


@pytest.mark.parametrize(("listing", "pause"), [(0.001, 1), (0.5, 25)])
def test_a_queue_that_is_slow_to_list_is_listed_less_often(monkeypatch, listing, pause):
    def iter_active():
        work.append(listing)
        return [entry] if len(pauses) == 1 else []  # once, before its process has started

    work, pauses, entry = [], [], SimpleNamespace(stash_rev="rev")
    clock = SimpleNamespace(
        thread_time=lambda: sum(work), monotonic=lambda: sum(work + pauses), sleep=pauses.append
    )
    queue = SimpleNamespace(
        iter_queued=lambda: [] if pauses else [entry],
        iter_active=iter_active,
        get_result=lambda _: True,
        worker_status=dict,  # too busy to answer
        kill=lambda *_, **__: pytest.fail("The pause was counted as time without a process."),
        proc={},
        wdir="",
    )
    monkeypatch.setattr("lgrp.sweep.local.time", clock)
    monkeypatch.setattr("lgrp.sweep.local._start_workers", lambda *_: None)
    experiment = Experiment({}, [], {}, "key")
    assert len(list(_follow(queue, [_Run(experiment, entry)], print, threads=1, jobs=1))) == 1
    assert pauses == pytest.approx([pause, pause])


@contextmanager
def two_nodes(project, folder):
    folder.mkdir()
    # Without this file in its home, Ray asks cloud metadata services where it is running, even
    # with usage reporting off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    with TemporaryDirectory(dir="/tmp") as sockets:  # whose paths must be short
        project.environment |= {
            "HOME": str(folder),
            "RAY_TMPDIR": sockets,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which means loopback only
            "RAY_AUTH_MODE": "token",
            "RAY_worker_niceness": "0",  # at Ray's low priority, the other tests starve them
        }
        command = [sys.executable, ROOT / "tests/two_nodes.py"]
        with subprocess.Popen(command, cwd=folder, env=project.environment, stdin=subprocess.PIPE):
            yield wait_for(lambda: next(map(Path.read_text, folder.glob("address")), None))


def test_ray_gives_the_same_results(local, tmp_path, tiny_source):
    from mlflow import MlflowClient

    project, port = new_project(tmp_path, tiny_source), free_port()
    (project.folder / "grid.yaml").write_text(GRID)
    unready = ("lgrp", "sweep", "grid.yaml", "--ray", f"127.0.0.1:{port}")
    with two_nodes(project, tmp_path / "nodes") as address:
        assert "set MLFLOW_TRACKING_URI" in project.run(*unready, succeeds=False)
        project.environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
        assert "dvc remote add" in project.run(*unready, succeeds=False)
        project.run("dvc", "remote", "add", "--local", "--default", "store", "../store")
        assert "no cluster answers" in project.run(*unready, succeeds=False)
        with serving(["server"], port, tmp_path) as server:
            sweep = sweep_with_a_killed_worker(
                project, lambda command: command.startswith("ray::"), "--ray", address
            )
            assert sweep.returncode == 0, sweep.notes
            client = MlflowClient(server)
            runs = client.search_runs([client.get_experiment_by_name("lgrp").experiment_id])
    assert sorted(run.data.params["order"] for run in runs) == ["0", "1"]
    for order, ours in records(local).items():
        theirs = records(project)[order]
        for key in ("params", "summary", "relations"):
            assert ours[key] == theirs[key]
        assert ours["stages"]["train@t1"]["losses"] == theirs["stages"]["train@t1"]["losses"]
    logs = "".join(file.read_text() for file in (project.folder / "sweep-logs").iterdir())
    assert all(f"in {tmp_path / 'nodes' / node}" in logs for node in ("first", "second"))
    # An experiment's files come from the remote: nothing ran here.
    project.run("dvc", "get", ".", "checkpoints/model", "--rev", experiments(project)[0])
    assert len(Extractor.load(project.folder / "model").relations) == 12
