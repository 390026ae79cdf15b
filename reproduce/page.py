"""docs/results.md, and the tables and figures beside it, from the run records alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from lgrp.evaluation import maps, plots
from lgrp.evaluation.record import Record
from lgrp.evaluation.tables import Table, most_confused
from lgrp.files import staged, write_text
from reproduce import claims, figures, tables
from reproduce.plan import ABLATIONS, Plan

FOLDER = "results"
INTRODUCTION = """# Results

`make reproduce` builds this page from the records in `metrics/runs/`: see [how](baselines.md). The
figures are test accuracy in percent over all relations seen, with ten stored sentences per relation
and seed 0, unless they say otherwise. ± is the standard deviation over orders. Quoted rows are from
Liu et al. 2024, with BERT-base but for EA-EMR and CML. Each table is also in [`results/`](results)
as CSV and LaTeX. [Other measurements](measurements.md) has those of `lgrp learn`."""


@dataclass
class Page:
    parts: list[str] = field(default_factory=lambda: [INTRODUCTION])
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Callable[[], Figure]] = field(default_factory=dict)

    def table(self, name: str, heading: str, table: Table, note: str = "") -> None:
        self.tables[name] = table
        self.parts += filter(None, (f"### {heading}", table.markdown(), note))

    def figure(self, name: str, caption: str, draw: Callable[[], Figure]) -> None:
        self.figures[name] = draw
        self.parts.append(f"![{caption}]({FOLDER}/{name}.png)")

    def text(self) -> str:
        return "\n\n".join(self.parts) + "\n"

    def save(self, docs: Path) -> None:
        with staged(docs / FOLDER) as draft:
            draft.mkdir()
            for name, table in self.tables.items():
                table.save(draft, name)
            for name, draw in self.figures.items():
                draw().savefig(draft / f"{name}.png", dpi=90)
        write_text(docs / f"{FOLDER}.md", self.text())


def build(plans: list[Plan]) -> Page:
    page, waiting = Page(), []
    for plan in plans:
        if any(map(plan.of_method, plan.preset.methods)):
            _add_preset(page, plan)
        else:
            waiting.append(f"- `{plan.name}`: {plan.preset.title}")
    if waiting:
        page.parts += ["## Presets that have not been run", "\n".join(waiting)]
    return page


def _add_preset(page: Page, plan: Plan) -> None:
    name, preset = plan.name, plan.preset
    page.parts += [f"## {preset.title}", f"`make reproduce PRESETS={name}`"]
    if preset.ablations:
        page.table(f"{name}-claims", "What held", claims.claims(plan), claims.METHOD)
    note = tables.without_rows_tuned_on(plan)
    page.table(f"{name}-methods", "Accuracy after each task (Table 1)", tables.methods(plan), note)
    page.figure(f"{name}-methods", "Accuracy after each task", partial(figures.methods, plan))
    page.table(f"{name}-effort", "What each run took", tables.effort(plan))
    if preset.ablations:
        note = _provenance([run for each in ABLATIONS for run in plan.of_ablation(each)])
        page.table(f"{name}-ablations", "Ablations (Table 2)", tables.ablations(plan), note)
    if runs := list(filter(None, map(plan.record, plan.parts().values()))):
        heading = "The parts of lgrp-plus, on order 0's validation split"
        note = "Each row is one run, so [half a point means little](measurements.md#fewrel)."
        page.table(f"{name}-parts", heading, tables.parts(plan), f"{note}\n{_provenance(runs)}")
    memory = preset.memory
    if len(plan.sizes_run()) > 1:
        heading = "Accuracy after the last task, by memory size (Figure 3)"
        runs = [run for m in memory.methods for n in memory.sizes for run in plan.of_memory(m, n)]
        page.table(f"{name}-memory", heading, tables.memory(plan), _provenance(runs))
        page.figure(f"{name}-memory", "Accuracy by memory size", partial(figures.memory, plan))
    if len(memory.methods) > 1:
        page.table(f"{name}-similarity", "Similar relations (Table 3)", tables.similarity(plan))
    if preset.ablations:
        _add_one_run(page, plan)


def _provenance(runs: list[Record]) -> str:
    orders = ", ".join(map(str, sorted(tables.finals(runs))))
    return f"Orders: {orders}. Hardware: {tables.hardware(runs)}." if runs else ""


def _add_one_run(page: Page, plan: Plan) -> None:
    name, first = plan.name, plan.preset.ablations[:1]
    for run in plan.records("lgrp", first):
        heading = f"Inside LGRP's run on order {first[0]} (Figures 2 and 4)"
        page.table(f"{name}-confusions", heading, most_confused(run))
        page.figure(f"{name}-labels", "Labels among their sentences", partial(maps.labels, run))
        for ablated in plan.records("lgrp", first, {"distill.multi_similarity": False}):
            titles = ("without distillation", "with distillation")
            draw = partial(maps.similar_relations, ablated, run, titles=titles)
            page.figure(f"{name}-similar", "The five most similar relations", draw)
        page.figure(f"{name}-matrix", "Accuracy by task", partial(plots.matrix, run))
        page.figure(f"{name}-attention", "Attention over the memory", partial(maps.attention, run))
