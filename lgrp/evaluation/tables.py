"""Tables of runs, as Markdown, CSV and LaTeX. A cell is a number or stays text in all three."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

from lgrp.evaluation.record import Record
from lgrp.files import write_text

BINS = {"0.85 and over": 0.85, "0.70 to 0.85": 0.70, "under 0.70": float("-inf")}
NUMBER = re.compile(r"-|[+-]?\d+(\.\d+)?( ± \d+\.\d+)?")


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Any]]

    def _cells(self) -> list[list[str]]:
        def text(cell: Any) -> str:
            return f"{cell:.1f}" if isinstance(cell, float) else "" if cell is None else str(cell)

        return [[" ".join(text(cell).split()) for cell in row] for row in (self.header, *self.rows)]

    def markdown(self) -> str:
        header, *rows = (
            [re.sub(r"[\\`*_<\[|$&~]", r"\\\g<0>", c) for c in r] for r in self._cells()
        )
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))

    def csv(self) -> str:
        def guarded(cell: str) -> str:  # a spreadsheet would run it
            return (
                f"'{cell}"
                if cell.startswith(tuple("=+-@")) and not NUMBER.fullmatch(cell)
                else cell
            )

        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(guarded, row) for row in self._cells())
        return text.getvalue()

    def latex(self) -> str:
        header, *rows = self._cells()
        text = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
        # After a line break or a rule, LaTeX takes a leading [ or * for an option.
        return re.sub(r"(?m)^ (?=[\[*])", " {}", text).replace("±", r"$\pm$") + "\n"

    def save(self, folder: Path, name: str) -> None:
        write_text(folder / f"{name}.csv", self.csv())
        write_text(folder / f"{name}.tex", self.latex())


def bin_of(similarity: float) -> str:
    return next(name for name, least in BINS.items() if similarity >= least)


def by_similarity(records: Sequence[Record]) -> Table:
    """Over all (run, relation) pairs. The drop is from when a relation was first learned."""
    histories: dict[str, list[list[float]]] = {name: [] for name in BINS}
    for record in records:
        for label, similarity in record["analysis"]["similarity"].items():
            histories[bin_of(similarity)].append(record["relations"][label]["accuracy"])
    rows: list[list[Any]] = [
        [name, len(own), fmean(h[-1] for h in own), fmean(h[0] - h[-1] for h in own)]
        if own
        else [name, 0, None, None]
        for name, own in histories.items()
    ]
    return Table(["Similarity", "Relations", "Accuracy", "Drop"], rows)


def most_confused(record: Record) -> Table:
    names = {label: relation["name"] for label, relation in record["relations"].items()}
    rows = [
        [names[pair["relation"]], names.get(pair["predicted"], "(a tie)"), pair["count"]]
        for pair in record["analysis"]["confusions"]
    ]
    return Table(["Relation", "Taken for", "Sentences"], rows)


def by_task(record: Record) -> Table:
    tasks = list(record["summary"]["accuracy"])
    rows = [
        [task, accuracy, *row, *[None] * (len(tasks) - len(row))]
        for (task, accuracy), row in zip(
            record["summary"]["accuracy"].items(), record["matrix"], strict=True
        )
    ]
    return Table(["After", "All seen", *tasks], rows)
