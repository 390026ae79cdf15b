"""A user's own files as a benchmark. See docs/own-data.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from lgrp.data.benchmark import Benchmark, in_learning_order
from lgrp.data.cleaning import clean
from lgrp.data.instance import NEGATIVE, Instance, Relation, Task, by_relation
from lgrp.data.labels import Spellings, described, read_descriptions, words_of
from lgrp.data.limits import check_relations
from lgrp.data.reading import read
from lgrp.data.sources import files_in
from lgrp.errors import UserError

DESCRIPTIONS = "relations.yaml"
TASK_NAME = re.compile(r"t(?:ask)?[ _-]?(\d+)", re.IGNORECASE)


@dataclass
class Custom(Benchmark):
    given: list[set[Instance]] = field(default_factory=list)  # each task's rows, if the user says

    def tasks(self, count: int) -> list[Task]:
        if self.given and len(self.given) != count:
            raise UserError(
                f"tasks: data_dir holds {len(self.given)} tasks, not {count}. "
                f"Use -S 'tasks=${{schedules.k{len(self.given)}}}', adding it if need be."
            )
        tasks: list[Task] = []
        seen = {NEGATIVE}
        for number, members in enumerate(self.given or self._drawn(count), 1):
            rows = [row for row in self.train if row in members]
            labels = by_relation(rows).keys()
            if labels <= seen:
                raise UserError(
                    f"tasks: task {number} of {count} would bring no new relation. Use fewer tasks."
                )
            seen |= labels
            tasks.append(Task(number, [r for r in self.relations if r.label in labels], rows))
        return tasks

    def _drawn(self, count: int) -> list[set[Instance]]:
        """Relations as evenly as they divide, and a share of the negatives in every task."""
        groups = by_relation(self.train)
        negatives = groups.pop(NEGATIVE, [])
        tasks = [set(negatives[task::count]) for task in range(count)]
        for place, rows in enumerate(groups.values()):
            tasks[place * count // len(groups)] |= set(rows)
        return tasks


def load(folder: Path, order: int) -> Benchmark:
    files = files_in(folder) if folder.is_dir() else [folder]
    if not files:
        raise UserError(f"data_dir: {folder} holds no data files. Set it to your files' folder.")
    spelling = Spellings(known=())
    parts: dict[int | None, list[Instance]] = {}
    for file in files:
        top = file.relative_to(folder).parts[:1] or ("",)
        named = TASK_NAME.fullmatch(Path(top[0]).stem)
        rows = clean(read(file, labelled=True), spelling).instances
        parts.setdefault(int(named[1]) if named else None, []).extend(rows)
    if None in parts and len(parts) > 1:
        raise UserError("data_dir: name all of its files or folders t1, t2 and so on, or none.")
    given = [] if None in parts else [parts[n] for n in sorted(parts, key=lambda n: n or 0)]
    groups = by_relation(clean((r for rows in parts.values() for r in rows), spelling).instances)
    check_relations(len(groups.keys() - {NEGATIVE}))
    about = read_descriptions(folder / DESCRIPTIONS) if (folder / DESCRIPTIONS).exists() else {}
    data = Custom(published_tasks=None, given=[set(rows) for rows in given])
    for label in in_learning_order(sorted(groups), order):
        data.add_by_fifths(described(Relation(label, words_of(label)), about), groups[label], order)
    return data
