"""Prodigy's `rel.manual` lines: accepted answers only."""

from collections.abc import Iterator
from typing import Annotated, Any

from lgrp.data.formats.mentions import locate
from lgrp.data.formats.records import FEW, Fields, Id, Label, Text, fields
from lgrp.data.instance import Entities, Instance, Span
from lgrp.errors import UserError


class Piece(Fields):
    """A span or a token."""

    start: int
    end: int
    text: str | None = None
    token_start: int = -1
    token_end: int = -1


class Link(Fields):
    label: Label = None
    head_span: Piece | None = None
    child_span: Piece | None = None
    head: int | None = None
    child: int | None = None


class Example(Fields):
    text: Text
    tokens: list[Piece] = []
    spans: Annotated[list[Piece], FEW] = []
    relations: list[Link] = []
    answer: str = "accept"
    id: Id = None


def read(record: Any) -> Iterator[Instance | Entities]:
    example = fields(Example, record)
    if example.answer.lower() != "accept":
        return
    for link in example.relations:
        head = _span(example, "head", link.head_span or _at_token(example, "head", link.head))
        tail = _span(example, "child", link.child_span or _at_token(example, "child", link.child))
        yield Instance(example.text, head, tail, link.label, example.id)
    if not example.relations:
        spans = [_span(example, "spans", piece) for piece in example.spans]
        yield Entities(example.text, spans, example.id)


def _at_token(example: Example, field: str, index: int | None) -> Piece:
    if index is not None and index >= 0:
        for span in example.spans:
            if span.token_start <= index <= span.token_end:
                return span
        if index < len(example.tokens):
            return example.tokens[index]
    raise UserError(f"{field}: no span or token has the index {index}. Add {field}_span.")


def _span(example: Example, field: str, piece: Piece) -> Span:
    return locate(example.text, field, piece.text, piece.start, piece.end)
