"""A whole run's scores, from the scores after each task."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any


def summarise(after_tasks: Sequence[dict[str, Any]]) -> dict[str, Any]:
    accuracy = [scores["accuracy"] for scores in after_tasks]
    matrix = [scores["task_accuracy"] for scores in after_tasks]
    # For each task but the last, its accuracy from when it was learned to the end.
    histories = [[row[task] for row in matrix[task:]] for task in range(len(matrix) - 1)]
    return {
        "accuracy": {f"T{number}": value for number, value in enumerate(accuracy, 1)},
        "final_accuracy": accuracy[-1],
        "average_accuracy": fmean(accuracy),
        "forgetting": fmean([max(history) - history[-1] for history in histories] or [0]),
        "backward_transfer": fmean([history[-1] - history[0] for history in histories] or [0]),
        "macro_f1": after_tasks[-1]["macro_f1"],
    }


def mean_and_spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.1f}" if values else "-"
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"


def rounded(value: Any, digits: int = 2) -> Any:
    """Every float in nested lists and dicts, rounded."""
    if isinstance(value, dict):
        return {key: rounded(item, digits) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item, digits) for item in value]
    return round(value, digits) if isinstance(value, float) else value
