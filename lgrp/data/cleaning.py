"""From the examples that a user has to those that are trained on and those that are held out."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lgrp.data.instance import NEGATIVE, Instance, Span, by_relation
from lgrp.data.labels import Spellings
from lgrp.errors import UserError

MIN_EXAMPLES_TO_CHECK = 10  # with fewer, training needs them all
MAX_CHECK = 25  # per relation, and at most a fifth of its examples


@dataclass(frozen=True)
class Cleaned:
    instances: list[Instance]
    read: int
    duplicates: int
    overruled_negatives: int  # pairs called unrelated that also have a relation
    with_several_labels: int


def clean(instances: Iterable[Instance], spelling: Spellings) -> Cleaned:
    rows = []
    for number, instance in enumerate(instances, 1):
        if not (instance.relation and instance.relation.strip()):
            raise UserError(f"example {number} has no relation. Label it (no_relation for none).")
        rows.append(replace(instance.cropped(), relation=spelling(instance.relation)))
    distinct = list({(row.pair, row.relation): row for row in rows}.values())
    labels = Counter(row.pair for row in distinct if row.relation != NEGATIVE)
    kept = [row for row in distinct if row.relation != NEGATIVE or row.pair not in labels]
    return Cleaned(
        kept,
        read=len(rows),
        duplicates=len(rows) - len(distinct),
        overruled_negatives=len(distinct) - len(kept),
        with_several_labels=sum(count > 1 for count in labels.values()),
    )


def either_way(instance: Instance) -> tuple[str, frozenset[Span]]:
    """Training also shows a pair reversed, so both of its orders count as the same example."""
    return instance.text, frozenset((instance.head, instance.tail))


def choose_check(
    instances: Sequence[Instance], check: Sequence[Instance], memory: Sequence[Instance]
) -> list[Instance]:
    """Sentences to hold out, from the relations that have none held out yet."""
    # A pair with two labels has no one right answer, and a stored one has been trained on.
    uses = Counter(map(either_way, [*instances, *check, *memory]))
    checked = {row.relation for row in check}
    chosen = []
    for label, rows in by_relation(instances).items():
        if label not in checked and len(rows) >= MIN_EXAMPLES_TO_CHECK:
            eligible = [row for row in rows if uses[either_way(row)] == 1]
            # By hash: like a random draw, but the same however the file is ordered.
            eligible.sort(key=lambda row: hashlib.sha256(repr(row.pair).encode()).digest())
            chosen += eligible[: min(MAX_CHECK, len(rows) // 5)]
    return chosen
