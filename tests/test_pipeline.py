"""Two tasks on a tiny encoder, through real DVC and MLflow. Tests go back to the first run."""

import json
import os
import signal
import subprocess
from itertools import takewhile

import pytest
import torch
import yaml
from helpers import DEMO, QUICK, ROOT, accuracy, quick_settings
from project import Project

from lgrp import Extractor
from lgrp.evaluation.summary import rounded
from lgrp.methods.base import PHASES
from stages.common import load_settings

PER_TASK = {f"{stage}@{task}" for stage in (*PHASES, "evaluate") for task in ("t1", "t2")}
LAST = {"package", "analyse", "report", "track"}


@pytest.fixture(scope="module")
def project(tmp_path_factory, tiny_source):
    project = Project(tmp_path_factory.mktemp("pipeline"), tiny_source)
    # The first run is killed half-way and resumed. It must still agree with an unbroken one.
    options = {"cwd": project.folder, "env": project.environment, "start_new_session": True}
    with subprocess.Popen(["dvc", "repro"], stdout=subprocess.PIPE, text=True, **options) as dvc:
        printed = "".join(takewhile(lambda line: "stages.replay t2" not in line, dvc.stdout))
        os.killpg(dvc.pid, signal.SIGKILL)
    notes = map(json.loads, project.trace.read_text().splitlines())
    before = {note["stage"]: note for note in notes}
    project.first_output = printed + project.run("dvc", "repro")
    assert "replay@t2" in project.ran
    assert not before.keys() & project.ran.keys()
    project.first_reads = before | project.ran
    project.commit()
    return project


def test_the_first_run_writes_every_result(project):
    assert set(project.first_reads) == PER_TASK | LAST | {"split", "source", "prepare_encoder"}
    for expected in ("t2  180 training sentences: founder of", "of which 0 also occur", "lgrp ui"):
        assert expected in project.first_output
    summary, record = project.json("metrics/summary.json"), project.json("metrics/run.json")
    lines = (project.folder / "metrics/tasks/t2/predictions.jsonl").read_text().splitlines()
    predictions = [json.loads(line) for line in lines]
    assert [p["id"] for p in predictions] == [row.id for row in DEMO.test]
    hits = sum(p["predicted"] == p["gold"] for p in predictions)
    assert summary["final_accuracy"] == summary["accuracy"]["T2"] == round(100 * hits / 120, 2)
    assert record["summary"]["final_accuracy"] == 100 * hits / 120
    assert rounded(record["summary"]) == summary
    assert [len(row) for row in record["matrix"]] == [1, 2]
    assert record["commit"] == project.run("git", "rev-list", "--max-parents=0", "HEAD").strip()
    assert record["params"]["encoder"] == "tiny"  # and not the folder that it lies in
    assert project.run("git", "status", "--porcelain") == ""


def test_the_pipeline_an_unbroken_run_and_save_load_learn_agree(project, tiny_source, tmp_path):
    paper = QUICK | {"train": quick_settings().train.model_dump()}
    first, second = (task.instances for task in DEMO.tasks(2))
    unbroken = Extractor(tiny_source, memory_size=10, device="cpu", **paper)
    unbroken.learn(first, hold_out=False)
    unbroken.save(tmp_path / "model")
    resumed = Extractor.load(tmp_path / "model", "cpu")
    for model in (unbroken, resumed):
        model.learn(second, hold_out=False)
    lines = (project.folder / "metrics/tasks/t2/predictions.jsonl").read_text().splitlines()
    expected = [json.loads(line) for line in lines]
    for model in (unbroken, resumed, Extractor.load(project.folder / "checkpoints/model", "cpu")):
        scores = model.contents.method.scores(DEMO.test)
        assert scores.amax(1).tolist() == [line["score"] for line in expected]
        answers = [p.relation for p in model.predict_all(DEMO.test, threshold=0)]
        assert answers == [line["predicted"] for line in expected]


def test_no_stage_reads_a_file_that_it_does_not_declare(project):
    locked = yaml.safe_load((project.folder / "dvc.lock").read_text())["stages"]
    for stage, note in project.first_reads.items():
        declared = locked[stage]["deps"] + locked[stage].get("outs", [])  # it may reread its own
        paths = [entry["path"] for entry in declared] + ["params.yaml", "dvc.yaml"]
        if "checkpoints/source.json" in paths:
            paths += project.json("checkpoints/source.json")
        read = {project.folder / file for file in note["files"] if "__pycache__" not in file}
        read = {f for f in read if f.is_relative_to(project.folder) and f.is_file()}
        assert project.folder / f"stages/{stage.partition('@')[0]}.py" in read
        undeclared = [
            f for f in read if not any(f.is_relative_to(project.folder / p) for p in paths)
        ]
        assert undeclared == [], stage
        if stage.partition("@")[0] in PHASES:  # no held-out rows, and no other task's
            data = {f.parent.name for f in read if f.is_relative_to(project.folder / "data")}
            assert data == {stage.partition("@")[2]}


def test_no_stage_opens_a_connection(project):
    assert {host for note in project.first_reads.values() for host in note["hosts"]} == set()


def test_the_analysis_is_that_of_the_last_model(project):
    found = project.json("metrics/run.json")["analysis"]
    method = Extractor.load(project.folder / "checkpoints/model", "cpu").contents.method
    means = method.features(method.memory).view(12, 10, -1).mean(1)
    nearest = [sorted(torch.cosine_similarity(mean[None], means).tolist())[-2] for mean in means]
    assert list(found["similarity"].values()) == pytest.approx(nearest, abs=1e-3)
    # Order 0's test rows are none of its validation rows.
    final = project.json("metrics/run.json")["summary"]["final_accuracy"]
    assert found["accuracy_without_rows_tuned_on"] == pytest.approx(final)
    assert list(found["labels"]["epochs"]) == ["0", "1", "2"]
    assert [sum(own) for own in found["attention"].values()] == pytest.approx([1] * 12, abs=0.01)
    listed = (project.folder / "metrics/analysis/attention.txt").read_text()
    assert all(row.text in listed for row in method.memory)
    assert method.memory[0].text not in json.dumps(found, ensure_ascii=False)


def test_a_checkpoint_takes_its_space_once(project):
    cached = {file.stat().st_ino for file in (project.folder / ".dvc/cache").rglob("*")}
    weights = [*(project.folder / "checkpoints").glob("t*/*/weights.safetensors")]
    assert len(weights) == 11
    assert all(file.stat().st_ino in cached for file in weights)


def test_a_stage_imports_only_what_it_needs(project):
    expected = dict.fromkeys(("split", "source", "report"), ())
    expected |= dict.fromkeys((*PER_TASK, "package"), ("torch",))
    expected |= dict.fromkeys(("select_memory@t1", "select_memory@t2"), ("sklearn", "torch"))
    expected |= {"track": ("mlflow",)}
    assert {s: tuple(sorted(project.first_reads[s]["slow"])) for s in expected} == expected


def test_changed_source_reruns_what_reads_it(project):
    def rerun_by(file):
        with (project.folder / file).open("a") as source:
            source.write("# changed\n")
        project.run("dvc", "repro", "train@t1")
        ran = set(project.ran)
        project.run("git", "checkout", "HEAD", "--", file)
        return ran

    assert rerun_by("lgrp/cli.py") == set()
    assert rerun_by("lgrp/model/losses.py") == {"source", "prepare_encoder", "train@t1"}
    project.run("git", "checkout", "HEAD", "--", "dvc.lock")
    project.run("dvc", "checkout")


def test_no_stage_can_read_a_setting_that_it_does_not_declare(monkeypatch):
    monkeypatch.chdir(ROOT)
    settings = load_settings("replay")
    assert settings.replay.temperature > 0
    assert settings.train.dropout >= 0
    for section, name in ((settings, "distill"), (settings.train, "epochs")):
        with pytest.raises(AttributeError, match=name):
            getattr(section, name)


def test_memory_size_keeps_the_split_and_the_first_training(project):
    project.run("dvc", "exp", "run", "-S", "memory_size=5", "--name", "small-memory")
    assert set(project.ran) == PER_TASK - {"train@t1"} | LAST
    assert project.json("metrics/logs/select_memory@t2.json")["stored_sentences"] == 60

    [run] = [run for run in project.runs() if run.data.params["memory_size"] == "5"]
    client, summary = project.mlflow(), project.json("metrics/summary.json")
    assert run.info.run_name.startswith("lgrp-demo-tiny-order0-tasks=2-memory_size=5")
    assert run.data.params["distill.alpha"] == "2.0"
    history = client.get_metric_history(run.info.run_id, "accuracy")
    assert rounded({f"T{point.step}": point.value for point in history}) == summary["accuracy"]
    # Task 1's training came from the cache, and is there all the same.
    for key, steps in (("loss/train/classifier", [1, 2, 3, 4]), ("seconds/train", [1, 2])):
        assert sorted(p.step for p in client.get_metric_history(run.info.run_id, key)) == steps
    assert "plots/matrix.png" in [a.path for a in client.list_artifacts(run.info.run_id, "plots")]

    table = project.run("dvc", "exp", "show", "--only-changed", "--md")
    assert "small-memory" in table
    assert "memory_size" in table
    assert str(summary["final_accuracy"]) in project.run("dvc", "metrics", "show")
    project.run("dvc", "plots", "show")
    page = (project.folder / "dvc_plots/index.html").read_text()
    assert "Accuracy over all relations seen" in page
    assert "matrix.png" in page

    # The first settings again: all comes from the cache, and nothing is logged twice.
    before = len(project.runs())
    project.run("git", "checkout", "HEAD", "--", "params.yaml")
    project.run("dvc", "repro")
    assert set(project.ran) == {"track"}
    assert len(project.runs()) == before


def test_an_evaluation_setting_retrains_nothing_even_in_a_copy(project):
    """A copy shares the workspace's cache and its store. test_sweep.py has the queue."""
    before = project.json("metrics/run.json")
    project.run("dvc", "exp", "run", "--temp", "-Sevaluate.split=validation", "-Strack.record=true")
    assert set(project.ran) == {"evaluate@t1", "evaluate@t2", "analyse", "report", "track"}
    [run] = [run for run in project.runs() if run.data.params["evaluate.split"] == "validation"]
    [file] = (project.folder / "metrics/runs").iterdir()
    assert file.stem == run.info.run_name
    record = json.loads(file.read_text())
    method = Extractor.load(project.folder / "checkpoints/model", "cpu").contents.method
    assert record["split"] == "validation"
    assert record["summary"]["final_accuracy"] == pytest.approx(accuracy(method, DEMO.validation))
    file.unlink()
    assert project.json("metrics/run.json") == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("distill.alpha=-1", "distill.alpha: got -1. Input should be greater than 0."),
        ("+train.epoch=3", "train.epoch: no such setting. Remove it, or use: epochs."),
        ("tasks=${schedules.k10}", "tasks: 12 relations don't divide into 10 equal tasks."),
    ],
)
def test_a_bad_setting_stops_the_first_stage_that_runs(project, change, message):
    output = project.run("dvc", "exp", "run", "--temp", "-S", change, succeeds=False)
    assert message in output
    assert "Traceback" not in output
    assert len(project.ran) == 1
