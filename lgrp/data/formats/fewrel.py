"""FewRel's layout: an object from each relation to its records."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from lgrp.data.formats.records import Fields, Id, Records, fields
from lgrp.data.instance import Instance
from lgrp.errors import UserError

# [name, id, mentions], each mention listing its tokens. The name may differ from the span.
Entity = tuple[
    Any, Any, Annotated[list[Annotated[list[int], Field(min_length=1)]], Field(min_length=1)]
]


class Row(Fields):
    tokens: list[str]
    h: Entity
    t: Entity
    relation: str
    id: Id


def records(found: Records) -> Records:
    for place, relations in found:
        if not is_fewrel(relations):
            raise UserError(f"{place}: expected an object from each relation to a list of records.")
        for label, rows in relations.items():
            for number, row in enumerate(rows):
                named = row | {"relation": label, "id": f"{label}-{number}"}
                yield f"{label}, record {number + 1}", named


def is_fewrel(record: Any) -> bool:
    return isinstance(record, dict) and all(
        isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
        for rows in record.values()
    )


def read(record: Any) -> Iterator[Instance]:
    row = fields(Row, record)
    head, tail = (range(first[0], first[-1] + 1) for _, _, (first, *_) in (row.h, row.t))
    yield Instance.from_tokens(row.tokens, head, tail, row.relation, row.id)
