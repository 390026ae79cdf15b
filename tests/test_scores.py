import numpy as np
import pytest

from lgrp.config import parse_settings
from lgrp.data.instance import Instance, Span
from lgrp.evaluation.record import make_record, run_name
from lgrp.evaluation.scores import predict, score
from lgrp.evaluation.summary import summarise
from lgrp.evaluation.tables import by_task


def test_scores_by_hand_and_a_tie_is_no_hit():
    rows = [Instance("x y", Span(0, 1), Span(2, 3), gold) for gold in "aabbc"]
    scores = np.array([[9, 1, 1], [7, 7, 1], [1, 8, 1], [1, 2, 6], [1, 1, 5]], dtype=float)
    predictions = predict(scores, rows, "abc")
    assert [p.predicted for p in predictions] == ["a", None, "b", "c", "c"]
    assert score(predictions, [["a", "b"], ["c"]]) == {
        "accuracy": 60,
        "macro_f1": pytest.approx(200 / 3),
        "task_accuracy": [50, 100],
        "relation_accuracy": {"a": 50, "b": 50, "c": 100},
    }


def test_forgetting_and_backward_transfer_by_hand():
    matrix = [[90], [96, 80], [70, 84, 50]]
    after = [{"accuracy": np.mean(row), "task_accuracy": row, "macro_f1": 1} for row in matrix]
    assert summarise(after) == {
        "accuracy": {"T1": 90, "T2": 88, "T3": 68},
        "final_accuracy": 68,
        "average_accuracy": 82,
        "forgetting": (26 + 0) / 2,
        "backward_transfer": (-20 + 4) / 2,
        "macro_f1": 1,
    }
    assert summarise(after[:1])["forgetting"] == 0


def test_a_table_rounds_a_score_once():
    value = 100 * 6139 / 6720  # 91.354, and 91.35 would print as 91.3
    scores = {"accuracy": value, "macro_f1": value, "task_accuracy": [value]}
    record = make_record(
        params=parse_settings({}).model_dump(),
        plan={"tasks": [], "published_tasks": 4, "sentences": {}},
        after_tasks=[scores],
        stages={"split": {"seconds": 1, "peak_memory_gb": 1, "data": ""}},
        analysis={},
        commit=None,
        code="",
    )
    assert "| T1 | 91.4 | 91.4 |" in by_task(record).markdown()


@pytest.mark.parametrize(
    ("changes", "tasks", "name"),
    [
        ({"dataset": "fewrel", "encoder": "bert-base-uncased"}, 4, "lgrp-fewrel-bert-order0"),
        ({"memory_size": 5, "order": 3}, 4, "lgrp-demo-minilm-order3-memory_size=5"),
        ({"encoder": "/my models/a b"}, 10, "lgrp-demo-a_b-order0-tasks=4"),
        (
            {"evaluate": {"split": "validation"}},
            4,
            "lgrp-demo-minilm-order0-evaluate.split=validation",
        ),
    ],
)
def test_a_run_is_named_for_what_sets_it_apart(changes, tasks, name):
    assert run_name(parse_settings(changes).model_dump(), tasks) == name
