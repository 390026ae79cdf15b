"""Our own records: a text with `head` and `tail`, or with a list of `entities`."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from lgrp.data.formats.mentions import is_shifted, locate, mismatch
from lgrp.data.formats.records import FEW, HOW_TO_SUPPLY, Fields, Id, Label, Text, fields
from lgrp.data.instance import Entities, Instance, Span
from lgrp.errors import UserError

# A spreadsheet may write 18 as 18.0 or 1.8E+01.
Offset = Annotated[int | None, BeforeValidator(lambda v: float(v) if isinstance(v, str) else v)]


class Mention(Fields):
    text: str | None = None
    start: Offset = Field(None, validation_alias=AliasChoices("start", "start_offset"))
    end: Offset = Field(None, validation_alias=AliasChoices("end", "end_offset"))

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        if type(value) in (str, int):
            return {"text": str(value)}
        if isinstance(value, Span):
            return vars(value)
        if isinstance(value, list | tuple) and len(value) == 2:
            return {"start": value[0], "end": value[1]}
        return value

    def within(self, text: str, field: str) -> Span:
        span = locate(text, field, self.text, self.start, self.end)
        if not self.text and is_shifted(text, span):
            raise mismatch(text, field, span)
        return span


class Line(Fields):
    text: Text = Field(validation_alias=AliasChoices("text", "sentence"))
    head: Mention | None = None
    tail: Mention | None = None
    entities: Annotated[list[Mention], FEW] | None = None
    relation: Label = Field(None, validation_alias=AliasChoices("relation", "label"))
    id: Id = None


def read(record: Any) -> Iterator[Instance | Entities]:
    line = fields(Line, record)
    if line.head and line.tail:
        head, tail = line.head.within(line.text, "head"), line.tail.within(line.text, "tail")
        yield Instance(line.text, head, tail, line.relation, line.id)
    elif line.entities is not None and not (line.head or line.tail):
        spans = [m.within(line.text, f"entities.{n}") for n, m in enumerate(line.entities)]
        yield Entities(line.text, spans, line.id)
    else:
        raise UserError(f"{'tail' if line.head else 'head'}: this is missing. {HOW_TO_SUPPLY}")
