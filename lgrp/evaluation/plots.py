"""A run's pictures, drawn from its record."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lgrp.evaluation import maps
from lgrp.evaluation.record import Record

WEAKEST_RELATIONS = 20


def save_plots(record: Record, folder: Path) -> None:
    pictures: list[Callable[[Record], Figure]] = [accuracy, matrix, relations, losses]
    pictures += [maps.labels, maps.similar_relations]
    pictures += [maps.attention] if record["analysis"]["attention"] else []
    for draw in pictures:
        figure = draw(record)
        about = f"{record['name']}, {record['split']} split"
        figure.supxlabel(about, fontsize="small", color="grey", wrap=True, parse_math=False)
        figure.savefig(folder / f"{draw.__name__}.png", dpi=110)


def accuracy(record: Record) -> Figure:
    figure = Figure((6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    seen, rows = record["summary"]["accuracy"], record["matrix"]
    axes.plot(list(seen), list(seen.values()), "o-", linewidth=2.5, label="all relations seen")
    axes.plot([row[0] for row in rows], "s--", markersize=4, label="the first task's")
    axes.plot([row[-1] for row in rows], "^:", markersize=4, label="the newest task's")
    axes.set(title="Accuracy after each task", xlabel="after task", ylabel="accuracy (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def matrix(record: Record) -> Figure:
    figure = Figure((6.4, 5.4), layout="constrained")
    axes = figure.subplots()
    tasks = list(record["summary"]["accuracy"])
    cells = np.array([row + [np.nan] * (len(tasks) - len(row)) for row in record["matrix"]])
    image = axes.imshow(cells, cmap="viridis", vmax=100)
    for after, row in enumerate(record["matrix"]):
        for task, value in enumerate(row):
            colour = "black" if value > (np.nanmin(cells) + 100) / 2 else "white"
            axes.text(task, after, f"{value:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(tasks)), tasks)
    axes.set_yticks(range(len(tasks)), tasks)
    axes.set(title="Accuracy by task (%)", xlabel="scored on task", ylabel="after task")
    figure.colorbar(image, shrink=0.8)
    return figure


def relations(record: Record) -> Figure:
    weakest = sorted(record["relations"].values(), key=lambda relation: relation["accuracy"][-1])
    weakest = weakest[:WEAKEST_RELATIONS]
    figure = Figure((7.5, 1.8 + 0.25 * len(weakest)), layout="constrained")
    axes = figure.subplots()
    places = range(len(weakest))
    axes.barh(places, [relation["accuracy"][-1] for relation in weakest], label="at the end")
    first = [relation["accuracy"][0] for relation in weakest]
    axes.plot(first, places, "D", color="C1", clip_on=False, label="when first learned")
    names = [f"{maps.short(relation['name'])} (T{relation['task']})" for relation in weakest]
    axes.set_yticks(places, names, parse_math=False)
    axes.invert_yaxis()
    axes.set(xlabel="accuracy (%)", xlim=(0, 100))
    axes.set_title(f"The {len(weakest)} weakest relations", loc="left")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def losses(record: Record) -> Figure:
    figure = Figure((6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    curves: dict[str, dict[int, float]] = {}
    for stage, log in record["stages"].items():
        phase, _, task = stage.partition("@t")
        for name, epochs in log.get("losses", {}).items():
            curves.setdefault(f"{phase}: {name}", {})[int(task)] = epochs[-1]
    for label, points in curves.items():
        axes.plot(list(points), list(points.values()), "o-", label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(title="Losses in each phase's last epoch", xlabel="task", ylabel="loss")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return figure
