"""OpenNRE's lines: `pos` counts characters where there is a `text`, and tokens otherwise."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field

from lgrp.data.formats.mentions import locate, same_words
from lgrp.data.formats.records import Fields, Id, Label, fields
from lgrp.data.instance import Instance
from lgrp.errors import UserError


class Mention(Fields):
    pos: tuple[int, int]
    name: str | None = None


class Row(Fields):
    text: str | None = None
    token: list[str] = Field([], validation_alias=AliasChoices("token", "tokens"))
    h: Mention
    t: Mention
    relation: Label = None
    id: Id = None


def read(record: Any) -> Iterator[Instance]:
    row = fields(Row, record)
    mentions = {"h": row.h, "t": row.t}
    if row.text is not None:
        head, tail = (locate(row.text, key, m.name, *m.pos) for key, m in mentions.items())
        yield Instance(row.text, head, tail, row.relation, row.id)
        return
    for key, mention in mentions.items():
        found = " ".join(row.token[slice(*mention.pos)])
        if mention.name and not same_words(found, mention.name):
            raise UserError(
                f"{key}: the offsets don't match: pos {list(mention.pos)} selects {found!r}, not "
                f"{mention.name!r}. Count tokens from 0, with the end exclusive."
            )
    yield Instance.from_tokens(
        row.token, range(*row.h.pos), range(*row.t.pos), row.relation, row.id
    )
