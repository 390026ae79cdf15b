"""A copy of the project in a repository of its own, driven through real DVC."""

import json
import os
import shutil
import subprocess

import yaml
from helpers import PATH, QUICK, ROOT

from lgrp.config import Settings

FILES = ("dvc.yaml", "Makefile", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")


class Project:
    def __init__(self, folder, encoder, tasks=2):
        self.folder, self.trace = folder / "a project", folder / "trace.jsonl"
        for name in ("lgrp", "stages", "data/demo"):
            shutil.copytree(ROOT / name, self.folder / name)
        (self.folder / ".dvc").mkdir()
        for name in FILES:
            shutil.copy(ROOT / name, self.folder / name)
        # From the defaults: an experiment may have left its settings in the real params.yaml.
        params = Settings().model_dump() | {"encoder": str(encoder)}
        params["schedules"] = yaml.safe_load((ROOT / "params.yaml").read_text())["schedules"]
        params["tasks"] = {
            "last": f"t{tasks}",
            "prev": {f"t{n + 1}": f"t{n}" for n in range(tasks)},
        }
        for section, values in QUICK.items():
            params[section] |= values
        (self.folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))
        # PYTHONDONTWRITEBYTECODE would hide a __pycache__ that makes a source folder change.
        dropped = ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI")
        self.environment = {k: v for k, v in os.environ.items() if k not in dropped} | {
            "PATH": PATH,
            "PYTHONPATH": str(ROOT / "tests/tracing"),
            "STAGE_TRACE": str(self.trace),
            "CUDA_VISIBLE_DEVICES": "",
        }
        self.run("git", "init")
        self.run("git", "config", "user.name", "test")
        self.run("git", "config", "user.email", "test@example.com")
        self.commit()

    def run(self, *command, succeeds=True):
        """Sets `ran` to the stages that ran, with what each read and imported."""
        self.trace.write_text("")
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        notes = map(json.loads, self.trace.read_text().splitlines())
        self.ran = {note["stage"]: note for note in notes}
        return done.stdout + done.stderr

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "test")

    def json(self, path):
        return json.loads((self.folder / path).read_text())

    def mlflow(self):
        from mlflow import MlflowClient

        return MlflowClient(f"sqlite:///{self.folder / 'mlflow.db'}")

    def runs(self):
        client = self.mlflow()
        return client.search_runs([client.get_experiment_by_name("lgrp").experiment_id])
