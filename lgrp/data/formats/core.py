"""CORE (Borchert et al. 2023). Its names often differ from their spans, so they aren't read."""

from collections.abc import Iterator
from typing import Any

from lgrp.data.formats.records import Fields, Id, Label, fields
from lgrp.data.instance import Instance


class Row(Fields):
    context: list[str]
    e1_start: int
    e1_end: int
    e2_start: int
    e2_end: int
    invert_relation: bool = False
    relation: Label = None
    id: Id = None


def read(record: Any) -> Iterator[Instance]:
    row = fields(Row, record)
    head, tail = range(row.e1_start, row.e1_end + 1), range(row.e2_start, row.e2_end + 1)
    instance = Instance.from_tokens(row.context, head, tail, row.relation, row.id)
    yield instance.swapped() if row.invert_relation else instance
