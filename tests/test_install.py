"""The wheel, away from the checkout, and the shape of the package."""

import ast
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import DEMO, PATH, ROOT

from lgrp import Extractor
from lgrp.files import write_lines

# Each may import those before it.
LAYERS = [
    "errors", "files", "terminal", "config", "data", "model", "methods", "checkpoint", "decision",
    "manifest", "card", "model_folder", "evaluation", "extractor", "served", "export", "tracking",
    "new_project", "bench", "sweep", "cli", "__init__", "__main__",
]  # fmt: skip
ONLY_IN = {"mlflow": {"tracking", "export", "served"}, "dvc": {"sweep"}, "ray": {"sweep"}}
ONLY_IN |= {"stages": set(), "reproduce": set(), "pickle": set()}


def test_imports_point_one_way():
    for file in (ROOT / "lgrp").rglob("*.py"):
        layer = file.relative_to(ROOT / "lgrp").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                    assert layer in ONLY_IN.get(path[0], {layer}), file
                    assert path[0] != "lgrp" or LAYERS.index(path[1]) <= LAYERS.index(layer), file


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "lgrp", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "mlflow", "dvc", "transformers"}


@pytest.fixture
def run(tmp_path):
    """Runs a command with the wheel installed ahead of the checkout. Dependencies are shared."""
    site, quiet = tmp_path / "site packages", {"check": True, "capture_output": True}
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        **quiet,
    )
    install = ["install", "--no-index", "--no-deps", "--target", site, *tmp_path.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], **quiet)
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": PATH, "EMAIL": "test@example.com"}
    environment |= {"GIT_AUTHOR_NAME": "test", "GIT_COMMITTER_NAME": "test"}

    def run(*command, folder=tmp_path):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert str(site) in run("python", "-c", "import lgrp; print(lgrp.__file__)")
    return run


def test_a_wheel_runs_a_user_s_files_and_teaches_a_model(run, tmp_path, tiny_source):
    run("lgrp", "init", study := tmp_path / "my study")
    assert (study / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert run("git", "status", "--porcelain", folder=study) == ""
    encoder = shutil.copytree(tiny_source, tmp_path / "an encoder")
    small = [f"encoder='{encoder}'", "tasks=${schedules.k1}", "train.epochs=1", "method=lgrp"]
    labels = {"../x $a_b^$", "=1+1 [red]"}  # which stay text in plots, tables and MLflow
    names = [*sorted(labels), "NA"]
    rows = [replace(row, relation=names[n // 30]) for n, row in enumerate(DEMO.train[:90])]
    write_lines(tmp_path / "own/pairs.jsonl", (row.as_line() for row in rows))
    small += ["dataset=custom", f"data_dir={tmp_path / 'own'}"]
    run("dvc", "exp", "run", *(f"-S{setting}" for setting in small), folder=study)
    assert json.loads((study / "metrics/summary.json").read_text())["accuracy"].keys() == {"T1"}
    record = json.loads((study / "metrics/run.json").read_text())
    assert record["relations"].keys() == labels | {"no_relation"}
    assert set(Extractor.load(study / "checkpoints/model").relations) == labels
    examples = study / "examples"
    run("lgrp", "learn", "a model", examples / "companies.csv", "--encoder", encoder, "--epochs=1")
    assert len(run("lgrp", "predict", "a model", examples / "news.jsonl").splitlines()) == 5
