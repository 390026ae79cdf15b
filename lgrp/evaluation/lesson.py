"""What one `learn` read, and what it did to the model."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lgrp.data.cleaning import MIN_EXAMPLES_TO_CHECK, Cleaned
from lgrp.data.instance import NEGATIVE
from lgrp.terminal import printable, table


@dataclass(frozen=True, repr=False)
class Lesson:
    cleaned: Cleaned
    trained: dict[str, int]  # sentences, by label
    known_before: list[str]
    recall_before: dict[str, float]
    model: dict[str, Any]  # as in model.json

    def __repr__(self) -> str:
        return printable("\n".join([self._what_was_read(), "", self._table(), "", *self._notes()]))

    def _what_was_read(self) -> str:
        counts = {
            "duplicates dropped": self.cleaned.duplicates,
            "negatives dropped because the pair has a relation": self.cleaned.overruled_negatives,
            "pairs with several labels, learned with each": self.cleaned.with_several_labels,
        }
        relations = len(self.trained.keys() - {NEGATIVE})
        details = [f" {what.capitalize()}: {count}." for what, count in counts.items() if count]
        return f"Read {self.cleaned.read} examples of {relations} relations.{''.join(details)}"

    def _table(self) -> str:
        rows = []
        for relation in self.model["relations"]:
            label, recall = relation["label"], relation["recall"]
            before = self.recall_before.get(label)
            change = None if None in (before, recall) else f"{recall - before:+.1f}"
            age = "old" if label in self.known_before else "new"
            rows.append(
                [label, age, self.trained.get(label, 0), relation["held_out"], recall, change]
            )
        return table(rows, ["relation", "", "trained on", "held out", "recall %", "change"])

    def _notes(self) -> list[str]:
        relations = [r for r in self.model["relations"] if r["label"] != NEGATIVE]
        now = {r["label"]: r["recall"] for r in relations if r["recall"] is not None}
        notes = []
        if new := [recall for label, recall in now.items() if label not in self.known_before]:
            notes.append(f"New relations: {fmean(new):.1f}% mean recall on held-out sentences.")
        if old := [label for label in now if label in self.recall_before]:
            before, after = (fmean(map(r.__getitem__, old)) for r in (self.recall_before, now))
            notes.append(f"Old relations: {after:.1f}%, from {before:.1f}%.")
        if unchecked := [r["label"] for r in relations if not r["held_out"]]:
            notes.append(
                f"Not checked, with nothing held out (that takes {MIN_EXAMPLES_TO_CHECK} "
                f"examples): {', '.join(unchecked)}."
            )
        if not self.model["decision"]["calibrated"]:
            notes.append("Scores are not calibrated yet: that takes about 100 examples in all.")
        return notes
