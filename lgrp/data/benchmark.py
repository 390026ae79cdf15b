"""A corpus in learning order, divided into training, validation and test sentences."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from lgrp.data.instance import Instance, Relation, Task
from lgrp.errors import UserError

T = TypeVar("T")


@dataclass
class Benchmark:
    published_tasks: int | None  # how many tasks its protocol has
    relations: list[Relation] = field(default_factory=list)
    train: list[Instance] = field(default_factory=list)
    validation: list[Instance] = field(default_factory=list)
    test: list[Instance] = field(default_factory=list)
    tuned_on: set[Instance] = field(default_factory=set)  # order 0's validation rows

    def add(
        self,
        relation: Relation,
        train: list[Instance],
        validation: list[Instance],
        test: list[Instance],
    ) -> None:
        if not (train and test):
            raise UserError(
                f"data_dir: {relation.label} has too few sentences to split; it needs five. "
                "Add examples, or check that the files are complete."
            )
        self.relations.append(relation)
        self.train += train
        self.validation += validation
        self.test += test

    def add_by_fifths(self, relation: Relation, rows: Sequence[Instance], order: int) -> None:
        """Three fifths to train on and one each to validate and test: FewRel's 420, 140, 140."""
        fifth = len(rows) // 5
        end = len(rows) - 2 * fifth
        self.tuned_on.update(shuffled(rows, 0)[end : end + fifth])
        rows = shuffled(rows, order)
        self.add(relation, rows[:end], rows[end : end + fifth], rows[end + fifth :])

    def tasks(self, count: int) -> list[Task]:
        size, left_over = divmod(len(self.relations), count)
        if left_over:
            raise UserError(
                f"tasks: {len(self.relations)} relations don't divide into {count} equal tasks. "
                f"Use -S 'tasks=${{schedules.k{self.published_tasks}}}'."
            )
        tasks = []
        for index in range(count):
            relations = self.relations[index * size : (index + 1) * size]
            labels = {relation.label for relation in relations}
            tasks.append(
                Task(index + 1, relations, [i for i in self.train if i.relation in labels])
            )
        return tasks

    def also_in_training(self, rows: Sequence[Instance]) -> int:
        """How many rows have a training row's text and mentions."""
        seen = {(i.text.lower(), i.head, i.tail) for i in self.train}
        return sum((i.text.lower(), i.head, i.tail) in seen for i in rows)


def shuffled(items: Sequence[T], order: int) -> list[T]:
    """The protocol's shuffle: a fresh generator each time, seeded by the order."""
    copy = list(items)
    random.Random(2021 + 100 * order).shuffle(copy)
    return copy


def in_learning_order(items: Sequence[T], order: int) -> list[T]:
    """The protocol's task order: the argsort of a shuffle."""
    ranks = shuffled(range(len(items)), order)
    return [items[i] for i in sorted(range(len(items)), key=ranks.__getitem__)]


@contextmanager
def reading(file: Path, remedy: str) -> Iterator[None]:
    """Report a missing or malformed corpus file by name, with what to do about it."""
    try:
        yield
    except OSError as error:
        raise UserError(f"data_dir: can't read {file}: {error.strerror}. {remedy}") from error
    except UserError as error:  # a reader's, which names the file
        raise UserError(f"data_dir: {error} {remedy}") from error
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(
            f"data_dir: {file} is not in the expected layout ({error!r}). {remedy}"
        ) from error
