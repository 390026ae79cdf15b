"""TACRED's layout, whose ends are inclusive, and Hugging Face's rows of it, whose ends are not."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from pydantic import AliasChoices, Field

from lgrp.data.formats.records import Fields, Id, Records, at, fields
from lgrp.data.instance import NEGATIVE, Instance
from lgrp.errors import UserError

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Row(Fields):
    token: list[str] = Field(validation_alias=AliasChoices("token", "tokens"))
    subj_start: int
    subj_end: int
    obj_start: int
    obj_end: int
    relation: int | str | None = None
    stanford_head: Any = None
    id: Id = None


def which_kind(records: Records) -> tuple[str, Records]:
    """Read on until a record shows what the ends mean; give the records back with the answer."""
    seen = []
    for place, record in records:
        seen.append((place, record))
        with at(place):
            row = fields(Row, record)
        one_token = row.subj_start == row.subj_end or row.obj_start == row.obj_end
        if one_token or BRACKETS.keys() & row.token:
            return "tacred", chain(seen, records)
        rooted_at_minus_one = isinstance(row.stanford_head, list) and -1 in row.stanford_head
        ends_past_last = len(row.token) in (row.subj_end, row.obj_end)
        if rooted_at_minus_one or ends_past_last or isinstance(row.relation, int):
            return "tacred-hf", chain(seen, records)
    raise UserError(
        "nothing shows whether subj_end and obj_end are inclusive. Add --format tacred if they "
        "are, as in the LDC's files, or --format tacred-hf for Hugging Face's rows."
    )


def read(record: Any, inclusive: bool = True) -> Iterator[Instance]:
    row = fields(Row, record)
    tokens = [BRACKETS.get(token, token) for token in row.token]
    head = range(row.subj_start, row.subj_end + inclusive)
    tail = range(row.obj_start, row.obj_end + inclusive)
    label = NEGATIVE if row.relation == 0 else None if row.relation is None else str(row.relation)
    yield Instance.from_tokens(tokens, head, tail, label, row.id)
