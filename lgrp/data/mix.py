"""What the train phase sees: the task's sentences and, where the settings ask, more.

With lgrp's defaults, which are the paper's, a batch is just the task's sentences.
"""

import math
import random
import re
from dataclasses import dataclass, replace

from lgrp.config import Train
from lgrp.data.instance import NEGATIVE, Instance, Relation, Span, Task, by_relation
from lgrp.data.pseudo import pseudo_instance


@dataclass(frozen=True)
class Shares:
    """A method's own, for the settings that are null."""

    memory: float = 0
    pseudo: float = 0
    reversed: float = 0

    def under(self, settings: Train) -> "Shares":
        given = {name: getattr(settings, f"{name}_share") for name in vars(self)}
        return replace(self, **{name: share for name, share in given.items() if share is not None})


class Mix:
    """Its classes are `relations`, then each of them reversed, then one for stray pairs."""

    def __init__(
        self,
        task: Task,
        known: list[Relation],
        memory: list[Instance],
        settings: Train,
        seed: int,
        shares: Shares,
    ) -> None:
        self.settings, self.random = settings, random.Random(seed)
        self.shares = shares.under(settings)
        self.rows = _balanced(task.instances) if settings.balance else task.instances
        self.memory = memory if self.shares.memory else []
        self.stored = by_relation(self.memory)
        self.relations = known if self.memory else task.relations
        self.index = {relation.label: i for i, relation in enumerate(self.relations)}
        self.related = {row.pair for row in (*self.rows, *self.memory) if row.relation != NEGATIVE}
        varied = self.shares.reversed or settings.stray_share
        self.classes = 2 * len(self.relations) + 1 if varied else len(self.relations)

    def batch(self, rows: list[int]) -> list[tuple[Instance, int]]:
        instances = [self.rows[row] for row in rows]
        if self.shares.memory:
            # A task of a few sentences gets its batch filled, so that they don't take over.
            share = round(self.shares.memory * len(rows)) if self.memory else 0
            extra = max(share, self.settings.batch_size - len(rows))
            instances += map(self._widened, self.random.choices(self.memory or self.rows, k=extra))
        return [self._varied(instance) for instance in instances]

    def _widened(self, row: Instance) -> Instance:
        if not (self.memory and self.shares.pseudo) or self.random.random() >= self.shares.pseudo:
            return row
        label = str(row.relation)
        name = self.relations[self.index[label]].name
        return pseudo_instance(row, self.stored[label], name, self.random)

    def _varied(self, instance: Instance) -> tuple[Instance, int]:
        own, draw = self.index[str(instance.relation)], self.random.random()
        if self.shares.reversed and instance.relation == NEGATIVE:
            # Files list unrelated pairs in reading order, which must not become their mark.
            swap = draw < 0.5 and instance.swapped().pair not in self.related
            return instance.swapped() if swap else instance, own
        if draw < self.shares.reversed:
            shift = 0 if self.relations[own].symmetric else len(self.relations)
            return instance.swapped(), own + shift
        if 1 - draw <= self.settings.stray_share and (stray := self._strayed(instance)):
            return stray, self.classes - 1
        return instance, own

    def _strayed(self, instance: Instance) -> Instance | None:
        """One mention moved to some other word: a pair that almost surely has no relation."""
        words = [
            Span(*word.span())
            for word in re.finditer(r"\w{3,}", instance.text)
            if all(word.end() <= m.start or m.end <= word.start() for m in instance.pair[1:])
        ]
        if not words:
            return None
        word = self.random.choice(words)
        return self.random.choice([replace(instance, head=word), replace(instance, tail=word)])


def _balanced(instances: list[Instance]) -> list[Instance]:
    """Repeat a rare relation by the square root of its shortfall: 5 beside 5,000 become 155."""
    groups = by_relation(instances)
    largest = max(map(len, groups.values()))
    return [row for rows in groups.values() for row in rows * math.isqrt(largest // len(rows))]
