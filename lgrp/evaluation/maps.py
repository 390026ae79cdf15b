"""Pictures of a run's features, drawn from its record's `analysis`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lgrp.evaluation.record import Record

ATTENDING_RELATIONS = 20


def labels(record: Record) -> Figure:
    found = record["analysis"]["labels"]
    count, epochs = len(found["relations"]), found["epochs"]
    figure = Figure((3.4 * len(epochs) + 2.4, 4.2), layout="constrained")
    for axes, (epoch, panel) in zip(figure.subplots(1, len(epochs)), epochs.items(), strict=True):
        points = np.array([panel["x"], panel["y"]])
        _scatter(axes, points[:, count:], found["classes"])
        colours = [f"C{n}" for n in range(count)]
        x, y = points[:, :count]
        axes.scatter(x, y, s=220, c=colours, marker="*", edgecolors="black")
        when = "untrained" if epoch == "0" else f"after epoch {epoch}"
        cosine = panel["cosine_to_own_sentences"]
        axes.set_title(f"{when}\ncosine to own sentences {cosine:.2f}", fontsize="medium")
    _legend(figure, record, found["relations"])
    figure.suptitle("Labels (stars) among their sentences in the first task, t-SNE")
    return figure


def similar_relations(record: Record, *others: Record, titles: tuple[str, ...] = ("",)) -> Figure:
    """A panel for each run. Runs on the same data and encoder have the same relations."""
    figure = Figure((4 * len(titles) + 2.6, 4.6), layout="constrained")
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    for axes, run, title in zip(panels, (record, *others), titles, strict=True):
        found = run["analysis"]["similar_relations"]
        _scatter(axes, np.array([found["x"], found["y"]]), found["classes"])
        score = "" if found["silhouette"] is None else f"silhouette {found['silhouette']:.2f}"
        axes.set_title(", ".join(filter(None, (title, score))), fontsize="medium")
    _legend(figure, record, record["analysis"]["similar_relations"]["relations"])
    figure.suptitle("The most similar relations after the last task, t-SNE")
    return figure


def attention(record: Record) -> Figure:
    weights = record["analysis"]["attention"]
    uneven = sorted(weights, key=lambda label: -weights[label][0] * len(weights[label]))
    uneven = uneven[:ATTENDING_RELATIONS]
    width = max(len(weights[label]) for label in uneven)
    cells = [weights[label] + [np.nan] * (width - len(weights[label])) for label in uneven]
    figure = Figure((7.5, 1.8 + 0.25 * len(uneven)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(cells, aspect="auto", vmin=0), label="weight")
    names = [record["relations"][label]["name"] for label in uneven]
    axes.set_yticks(range(len(names)), [short(name) for name in names], parse_math=False)
    axes.set(xlabel="stored sentences, the weightiest first", xticks=[])
    figure.suptitle("The prototypes whose attention is least even")
    return figure


def short(name: str) -> str:
    return name if len(name) <= 36 else f"{name[:35]}…"


def _scatter(axes: Axes, points: Any, classes: list[int]) -> None:
    for n in range(max(classes) + 1):
        x, y = points[:, np.array(classes) == n]
        axes.scatter(x, y, s=14, color=f"C{n}", alpha=0.7)
    axes.set(xticks=[], yticks=[])


def _legend(figure: Figure, record: Record, labels: list[str]) -> None:
    names = [short(record["relations"][label]["name"]) for label in labels]
    dots = figure.axes[0].collections[: len(names)]
    legend = figure.legend(dots, names, loc="outside right center", fontsize="small", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
