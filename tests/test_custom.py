from dataclasses import replace

import pytest
from helpers import DEMO

from lgrp.data import custom
from lgrp.data.instance import NEGATIVE, by_relation
from lgrp.errors import UserError
from lgrp.files import write_lines

GROUPS = by_relation(DEMO.train)


def write(file, rows):
    write_lines(file, (row.as_line() for row in rows))


def labels(tasks):
    return [{relation.label for relation in task.relations} for task in tasks]


def test_tasks_are_drawn_by_the_order_and_share_the_negatives(tmp_path):
    write(tmp_path / "a.jsonl", DEMO.train[:150])
    write(tmp_path / "b.jsonl", [replace(row, relation="Other") for row in DEMO.train[150:180]])
    (tmp_path / "relations.yaml").write_text("born in: place of birth")
    data = custom.load(tmp_path, order=0)
    tasks = data.tasks(2)
    assert [len(found) for found in labels(tasks)] == [4, 3]
    assert set.intersection(*labels(tasks)) == {NEGATIVE}
    assert sorted(row.id for task in tasks for row in task.instances) == sorted(
        row.id for row in data.train
    )
    assert "place of birth" in {relation.name for relation in data.relations}
    assert labels(custom.load(tmp_path, order=1).tasks(2)) != labels(tasks)


def test_files_named_for_tasks_are_the_tasks(tmp_path):
    write(tmp_path / "t10.jsonl", GROUPS["born in"])
    write(tmp_path / "Task 2/any.jsonl", GROUPS["led by"] + GROUPS["died in"])
    assert labels(custom.load(tmp_path, 3).tasks(2)) == [{"led by", "died in"}, {"born in"}]
    with pytest.raises(UserError, match=r"holds 2 tasks, not 4.*schedules\.k2"):
        custom.load(tmp_path, 0).tasks(4)
    write(tmp_path / "more.jsonl", GROUPS["child of"])
    with pytest.raises(UserError, match="name all of its files"):
        custom.load(tmp_path, 0)
