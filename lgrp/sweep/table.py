"""A sweep's results: a row for each choice of settings, over its orders and seeds."""

from tabulate import tabulate

from lgrp.evaluation.record import Record, flattened
from lgrp.evaluation.summary import mean_and_spread
from lgrp.sweep.grid import REPEATS, Experiment, shown

SCORES = ("final_accuracy", "average_accuracy", "forgetting")


def results_table(experiments: list[Experiment], records: dict[str, Record]) -> str:
    """`records` are by key. A run that has none is left out of its row, which says so."""
    settings = [
        flattened(e.params | {"tasks": len(e.params["tasks"]["prev"])}) for e in experiments
    ]
    varied = [
        key
        for key, first in settings[0].items()
        if key not in REPEATS and any(other[key] != first for other in settings)
    ]
    groups: dict[tuple[str, ...], list[Experiment]] = {}
    for experiment, own in zip(experiments, settings, strict=True):
        groups.setdefault(tuple(shown(own[key]) for key in varied), []).append(experiment)
    rows = []
    for choice, group in groups.items():
        summaries = [records[e.key]["summary"] for e in group if e.key in records]
        scores = [mean_and_spread([summary[name] for summary in summaries]) for name in SCORES]
        rows.append([*choice, f"{len(summaries)} of {len(group)}", *scores])
    return tabulate(rows, [*varied, "runs", *SCORES], "github", disable_numparse=True)
