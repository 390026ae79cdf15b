"""Reading a grid, and the table of its results. Nothing is run."""

import shutil
from pathlib import Path

import pytest
from project import Project

from lgrp.errors import UserError
from lgrp.sweep.grid import read_grid
from lgrp.sweep.project import check_project
from lgrp.sweep.table import results_table


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(Project(tmp_path, "an/encoder").folder)

    def read(text):
        Path("grid.yaml").write_text(text)
        return read_grid(Path("grid.yaml"))

    return read


def test_every_combination_once_however_it_is_written(grid):
    plain = grid("order: [0, 1]\nmemory_size: [5, 10]\ntrain.learning_rate: 0.00002\ntasks: 3")
    assert [(e.params["memory_size"], e.params["order"]) for e in plain] == [
        (5, 0),
        (5, 1),
        (10, 0),
        (10, 1),
    ]
    assert plain[0].params["tasks"]["last"] == "t3"
    other = grid(
        "- {order: [0, 1], memory_size: [5, 5], train: {learning_rate: 2e-5}, tasks: k3}\n"
        "- order: [1, 0]\n  train.learning_rate: 2.0e-5\n  tasks: ${schedules.k3}"
    )
    assert sorted(e.key for e in other) == sorted(e.key for e in plain)


@pytest.mark.parametrize("file", ["lgrp/model/fit.py", "data/demo/born_in.txt"])
def test_other_source_or_data_make_another_experiment(grid, file):
    [before] = grid("seed: 1")
    Path(file).write_text(Path(file).read_text() + "\n")
    assert grid("seed: 1")[0].key != before.key


def test_a_folder_that_git_lacks_is_named_in_full(grid):
    shutil.copytree("data/demo", "../my files")
    [experiment] = grid("data_dir: ../my files")
    assert f'++data_dir="{Path.cwd().parent / "my files"}"' in experiment.overrides


def test_a_new_source_file_must_be_added(grid):
    check_project()
    Path("lgrp/methods/my_idea.py").touch()
    with pytest.raises(UserError, match=r"`git add` them:\nlgrp/methods/my_idea\.py"):
        check_project()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no grid"),
        ("[1, 2]", "holds no grid"),
        ("order: [0", "is not YAML"),
        ("order: []", "order has no values"),
        ("memory: [5]", "memory: no such setting. Remove it, or use: memory_size"),
        ("memory_size: [5, 0]", "memory_size: got 0"),
        ("memory_size: 5, 10", "memory_size: got '5, 10'"),
        ("1: 2", "1: no such setting"),
        ("tasks: 7", "tasks: got 7. Use one of k1"),
        ("data_dir: nowhere", "there is no nowhere"),
        ("data_dir: [data/demo, data]", "would write the same record"),
        (f"{{seed: {[*range(99)]}, memory_size: {[*range(1, 99)]}}}", "over 2000 experiments"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(grid, text, message):
    with pytest.raises(UserError, match=message):
        grid(text)


def test_the_table_pools_orders_and_counts_what_is_missing(grid):
    experiments = grid("memory_size: [2, 5, 10]\norder: [0, 1, 2]")
    records = {
        e.key: {"summary": {"final_accuracy": value, "average_accuracy": 1, "forgetting": 2}}
        for e, value in zip(experiments, (70, 72, 77, 80), strict=False)
    }
    header, _, *rows = results_table(experiments, records).splitlines()
    cells = [[cell.strip() for cell in row.split("|")[1:4]] for row in (header, *rows)]
    assert cells == [
        ["memory_size", "runs", "final_accuracy"],
        ["2", "3 of 3", "73.0 ± 3.6"],
        ["5", "1 of 3", "80.0"],
        ["10", "0 of 3", "-"],
    ]
