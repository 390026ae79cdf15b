"""The analyses, and the page that is built from the records."""

import copy
import json
import re
import shutil

import numpy as np
import pytest
import yaml
from helpers import QUICK, ROOT
from project import Project
from test_benchmarks import tacred_dir  # noqa: F401

from lgrp.evaluation import analysis, tables
from lgrp.evaluation.record import flattened
from lgrp.files import write_json
from reproduce import claims, figures
from reproduce.page import build
from reproduce.plan import Plan, Preset, name_of, read_presets

PLANS = [Plan(name, preset, ROOT / "metrics/runs") for name, preset in read_presets().items()]


def test_the_page_and_its_tables_agree_with_the_records():
    page, folder = build(PLANS), ROOT / "docs/results"
    assert (ROOT / "docs/results.md").read_text() == page.text(), "run python -m reproduce"
    for name, table in page.tables.items():
        assert (folder / f"{name}.csv").read_text() == table.csv()
        assert (folder / f"{name}.tex").read_text() == table.latex()
    assert {file.stem for file in folder.glob("*.png")} == page.figures.keys()


def test_the_readme_s_rows_are_the_page_s():
    rows = re.findall(r"(?:\| \d\d\.\d[^|]*){10}\|", (ROOT / "README.md").read_text())
    assert rows
    assert all(row.replace("**", "") in build(PLANS).text() for row in rows)


def test_a_curve_names_the_orders_that_it_averages():
    runs = {"lgrp": [0], "lgrp-plus": [0, 1]}
    preset = Preset(title="", settings=read_presets()["bert"].settings, methods=runs)
    legend = figures.methods(Plan("bert", preset, ROOT / "metrics/runs")).legends[0]
    labels = [text.get_text() for text in legend.texts]
    assert labels == ["lgrp (our order 0)", "lgrp-plus (our orders 0, 1)"]


def test_a_memory_size_without_runs_gets_no_panel():
    memory = {"methods": ["lgrp-plus"], "sizes": [2, 3, 5], "orders": [0]}
    preset = Preset(title="", settings=read_presets()["minilm"].settings, methods={}, memory=memory)
    panels = figures.memory(Plan("minilm", preset, ROOT / "metrics/runs")).axes
    assert [axes.get_title() for axes in panels] == ["2 stored sentences", "5 stored sentences"]


def test_similarity_and_the_tightest_group():
    angles = np.radians([0, 100, 101, 103, 106, 110, 200, 240])
    means = np.stack([np.cos(angles), np.sin(angles)], 1)
    nearest = np.cos(np.radians([100, 1, 1, 2, 3, 4, 40, 40]))
    assert analysis.similarities(means) == pytest.approx(nearest)
    assert analysis.most_similar(means) == [1, 2, 3, 4, 5]


def test_bins_pool_runs_and_relations():
    def run(**relations):
        return {
            "analysis": {"similarity": {label: own[0] for label, own in relations.items()}},
            "relations": {label: {"accuracy": own[1]} for label, own in relations.items()},
        }

    runs = [
        run(a=(0.85, [90, 99, 60]), b=(0.69, [80])),
        run(a=(0.9, [70, 50]), b=(-0.1, [90, 100])),
    ]
    assert [row[1:] for row in tables.by_similarity(runs).rows] == [
        [2, 55, 25],
        [0, None, None],
        [2, 90, -5],
    ]


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ({0: 68, 1: 72, 2: 79}, ["+2.0", "1.0", "held"]),
        ({0: 72, 1: 78, 2: 81}, ["-2.0", "1.0", "did not hold"]),
        ({0: 67, 1: 76, 2: 79}, ["+1.0", "2.0", "inside the spread"]),
        ({0: 70.04}, ["+0.0", "5.0", "inside the spread"]),
        ({0: 66}, ["+4.0", "5.0", "inside the spread"]),
        ({4: 66}, [None, None, "not run"]),
    ],
)
def test_a_verdict(theirs, expected):
    ours = {0: 70, 1: 75, 2: 80}
    assert claims.verdict(ours, theirs, ours) == expected


def test_settings_are_chosen_on_validation_records_alone(tmp_path):
    tuning = [{}, {"train.epochs": 3}]
    preset = Preset(title="", settings={"tasks": 4}, tuning=tuning, methods={"crl": [0, 1]})
    plan = Plan("own", preset, tmp_path)
    for run, accuracy in zip(plan.validation_runs(), (50, 60), strict=True):
        assert plan.test_runs() == []
        assert (run["evaluate.split"], run["order"]) == ("validation", 0)
        write_json(tmp_path / f"{name_of(run)}.json", {"summary": {"final_accuracy": accuracy}})
    assert [name_of(run) for run in plan.test_runs()] == [
        f"crl-demo-minilm-order{order}-train.epochs=3" for order in (0, 1)
    ]


def test_reproduce_on_files_in_tacred_s_layout(tmp_path_factory, tiny_source, tacred_dir):  # noqa: F811
    project = Project(tmp_path_factory.mktemp("reproduce"), tiny_source)
    shutil.copytree(ROOT / "reproduce", project.folder / "reproduce")
    settings = read_presets()["tacred"].settings | {"encoder": str(tiny_source), "tasks": 1}
    preset = {"title": "Own", "settings": settings | flattened(QUICK), "methods": {"lgrp": [0]}}
    (file := project.folder / "own.yaml").write_text(yaml.safe_dump({"own": preset}))
    command = ("python", "-m", "reproduce", "own", "--presets", file, "--data-dir", tacred_dir)
    project.run(*command)
    [record] = [json.loads(f.read_text()) for f in (project.folder / "metrics/runs").iterdir()]
    row = f"| lgrp | 0 | {record['summary']['final_accuracy']:.1f} |"
    assert row in (project.folder / "docs/results.md").read_text()
    assert "Acme" not in json.dumps(record)  # a record holds no licensed sentence
    project.run(*command)
    assert project.ran == {}

    # Every part of the page, from copies of that record in the other runs' places.
    memory = {"methods": ["lgrp", "crl"], "sizes": [2, 10], "orders": [0]}
    whole = {"methods": {"lgrp": [0, 1], "crl": [0]}, "ablations": [0, 1], "memory": memory}
    plan = Plan("own", Preset(**preset | whole), project.folder / "copies")
    for run in plan.test_runs():
        own = copy.deepcopy(record)
        own["params"]["order"] = run["order"]
        own["summary"]["accuracy"]["T1"] = 60.0 if "build_prototypes.pooling" in run else 70.0
        write_json(plan.runs / f"{name_of(run)}.json", own)
    page = build([plan])
    page.save(project.folder / "docs")
    assert "| Label-guided attention helps | +10.0 | 0.0 | held |" in page.text()
    assert "not run" not in page.text()
    assert len(list((project.folder / "docs/results").glob("*.png"))) == 6
