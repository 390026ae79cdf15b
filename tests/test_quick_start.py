"""The README's quick start as it is written, on the real MiniLM, and the commands around it."""

import json
import os
import re
import shutil
import subprocess

import pytest
from filelock import FileLock
from helpers import DEMO, PATH, ROOT

from lgrp import Extractor, read
from lgrp.export import drop_training_text

SECTION = (ROOT / "README.md").read_text().split("## Teach it your own relations")[1]
ANSWERS = ["founded by", None, "acquired", "based in", None]


def block(language):
    return re.search(rf"```{language}\n(.*?)```", SECTION, re.DOTALL)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quick start")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


def shell(folder, script, status=0, input=""):
    done = subprocess.run(
        ["bash", "-euc", script],
        cwd=folder,
        env=os.environ | {"PATH": PATH},
        input=input,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def output(folder):
    return shell(folder, block("sh").replace("source .venv/bin/activate", ""))


def test_the_commands_give_the_right_answers(output):
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert [line["relation"] for line in lines] == ANSWERS
    assert "Read 15 examples of 1 relations" in output
    assert "Old relations:" in output


def test_lgrp_plus_gives_them_too_and_its_export_is_no_bolder(folder):
    model = Extractor("sentence-transformers/all-MiniLM-L6-v2", "lgrp-plus")
    for file in ("companies.csv", "takeovers.jsonl"):
        model.learn(read(folder / "examples" / file), epochs=10)
    news = read(folder / "examples/news.jsonl")
    assert [p.relation for p in model.predict_all(news)] == ANSWERS

    def answered():  # nearly all of these sentences are of relations that it was not taught
        return sum(p.relation is not None for p in model.predict_all(DEMO.test))

    original = answered()
    drop_training_text(model)
    assert not model.contents.decision.calibrated
    assert [p.relation for p in model.predict_all(news)] == ANSWERS
    assert answered() < 1.5 * original


def test_the_python_lines_give_the_right_answer(folder, output, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(block("python"))
    assert capsys.readouterr().out == "founded by\n"


def test_no_learned_relation_is_answered_backwards(folder, output):
    model = Extractor.load(folder / "model")
    rows = [row for row in read(folder / "examples/companies.csv") if row.relation != "no_relation"]
    assert model.evaluate(rows)["accuracy"] > 85
    backwards = model.predict_all(row.swapped() for row in rows)
    assert [p.instance for p in backwards if p.relation == p.instance.relation] == []


def test_predict_reads_standard_input_and_pairs_entities(folder, output):
    line = {"id": 7, "text": "Ada founded Acme in May.", "entities": ["Ada", "Acme", "May"]}
    printed = shell(folder, "lgrp predict model - --top-k 2 --explain", input=json.dumps(line))
    lines = [json.loads(line) for line in printed.splitlines()]
    assert [(line["id"], len(line["top"])) for line in lines] == [(7, 2)] * 6
    best = max(lines, key=lambda line: line["score"])
    assert (best["head"]["text"], best["tail"]["text"]) == ("Acme", "Ada")
    assert best["relation"] == best["nearest"][0]["relation"] == "founded by"


def test_evaluate_info_and_forget(folder, output):
    shutil.copytree(folder / "model", folder / "copy")
    shell(folder, "lgrp forget copy acquired")
    assert "2 relations" in (info := shell(folder, "lgrp info copy"))
    assert "forgot acquired" in info
    scores = json.loads(shell(folder, "lgrp evaluate copy examples/takeovers.jsonl --json"))
    assert (scores["accuracy"], scores["macro_f1"], scores["unknown"]) == (0, 0, ["acquired"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn model examples/companies.csv examples/news.jsonl", "news.jsonl: line 1: relation"),
        ("learn model missing.csv", "missing.csv: can't be read"),
        ("learn examples examples/companies.csv", "examples exists and is not a model"),
        ("learn model examples/companies.csv --encoder other", "encoder: this model uses"),
        ("predict nowhere examples/news.jsonl", "nowhere is no model"),
        ("predict model examples/README.md", "lgrp does not find entities"),
        ("convert examples/news.jsonl --format xml", "--format: got 'xml'"),
    ],
)
def test_a_mistake_exits_2_and_leaves_the_model_alone(folder, output, command, message):
    before = {file: file.stat().st_mtime_ns for file in (folder / "model").rglob("*")}
    assert message in shell(folder, f"lgrp {command}", status=2)
    assert {file: file.stat().st_mtime_ns for file in (folder / "model").rglob("*")} == before


def test_a_model_that_is_being_changed_is_busy(folder, output):
    with FileLock(folder / ".model.lock"):
        assert "is busy" in shell(folder, "lgrp forget model acquired", status=2)
