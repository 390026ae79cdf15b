"""doccano's relation export: a text a line, with `entities` and `relations` between their ids."""

from collections.abc import Iterator
from typing import Annotated, Any

from lgrp.data.formats.mentions import from_utf16, locate, lookup
from lgrp.data.formats.records import FEW, Fields, Id, Label, Text, fields
from lgrp.data.instance import Entities, Instance


class Entity(Fields):
    id: Id
    start_offset: int
    end_offset: int


class Link(Fields):
    from_id: Id
    to_id: Id
    type: Label = None


class Document(Fields):
    text: Text
    entities: Annotated[list[Entity], FEW] = []
    relations: list[Link] = []
    id: Id = None


def read(record: Any) -> Iterator[Instance | Entities]:
    document = fields(Document, record)
    text = document.text
    offsets = [(entity.start_offset, entity.end_offset) for entity in document.entities]
    if not text.isascii():
        # Some versions count UTF-16 units, and there is no mention text to compare with.
        as_utf16 = [(from_utf16(text, start), from_utf16(text, end)) for start, end in offsets]
        offsets = min(offsets, as_utf16, key=lambda pairs: sum(_misfit(text, *p) for p in pairs))
    spans = {
        entity.id: locate(text, f"entity {entity.id}", None, *pair)
        for entity, pair in zip(document.entities, offsets, strict=True)
    }
    for link in document.relations:
        head, tail = lookup(spans, link.from_id, "from_id"), lookup(spans, link.to_id, "to_id")
        yield Instance(text, head, tail, link.type, document.id)
    if not document.relations:
        yield Entities(text, list(spans.values()), document.id)


def _misfit(text: str, start: int, end: int) -> int:
    """How badly a span fits the words: it overruns the text, cuts a word or has a loose edge."""
    if not 0 <= start < end <= len(text):
        return 4
    cuts = sum(
        0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum() for edge in (start, end)
    )
    return cuts + (not text[start].isalnum()) + text[end - 1].isspace()
