"""The figures that compare a preset's runs. Those of single runs are in `lgrp.evaluation`."""

import numpy as np
from matplotlib.figure import Figure

from lgrp.evaluation.record import Record
from reproduce.plan import Plan
from reproduce.tables import curve, listed_orders, published

MARKERS = "osD^v<>PX*h"


def with_orders(method: str, records: list[Record]) -> str:
    """Orders differ in difficulty, so curves compare only where theirs are the same."""
    return f"{method} (our {'orders' if len(records) > 1 else 'order'} {listed_orders(records)})"


def methods(plan: Plan) -> Figure:
    figure = Figure((13, 4.6), layout="constrained")
    ours, theirs = figure.subplots(1, 2, sharey=True)
    tasks = range(1, plan.preset.settings["tasks"] + 1)
    for n, method in enumerate(plan.preset.methods):
        style, colour = f"{MARKERS[n % len(MARKERS)]}-", f"C{n}"
        if records := plan.of_method(method):
            mean = np.mean([curve(record) for record in records], 0)
            own = with_orders(method, records)
            ours.plot(tasks, mean, style, color=colour, markersize=4, label=own)
        if quoted := published(plan, "methods").get(method):
            label = None if records else method
            theirs.plot(tasks, quoted, style, color=colour, markersize=4, label=label)
    ours.set(title=plan.preset.title, ylabel="accuracy over all relations seen (%)")
    theirs.set(title="Quoted from the paper (full scale, five orders)")
    for axes in (ours, theirs):
        axes.set(xlabel="after task", xticks=tasks)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def memory(plan: Plan) -> Figure:
    own, tasks = plan.preset.memory, range(1, plan.preset.settings["tasks"] + 1)
    sizes = plan.sizes_run()
    figure = Figure((2 + 2.8 * len(sizes), 3.6), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for axes, size in zip(panels, sizes, strict=True):
        for n, method in enumerate(own.methods):
            if records := plan.of_memory(method, size):
                mean = np.mean([curve(record) for record in records], 0)
                label = with_orders(method, records)
                axes.plot(tasks, mean, f"{MARKERS[n]}-", color=f"C{n}", markersize=4, label=label)
        axes.set(title=f"{size} stored sentences", xlabel="after task", xticks=tasks)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="accuracy (%)")
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside right center", frameon=False)
    return figure
