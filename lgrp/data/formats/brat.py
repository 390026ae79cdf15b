"""brat's standoff files: the `R` lines of NAME.ann, over the text in NAME.txt."""

import re
from collections.abc import Iterator
from typing import Any

from lgrp.data.formats.mentions import from_utf16, locate, lookup, same_words
from lgrp.data.formats.records import Records, at
from lgrp.data.instance import Entities, Instance, Span
from lgrp.data.limits import check_entities
from lgrp.errors import UserError

MENTION = re.compile(r"(T\S*)\s+\S+ (\d+ \d+(?:;\d+ \d+)*)(?:\t(.*))?")
RELATION = re.compile(r"(R\S*)\s+(\S+) (\S+):(\S+) (\S+):(\S+)\s*(?:\t.*)?")


def records(annotations: str, text: str, name: str) -> Records:
    lines = [(f"line {n}", line) for n, line in enumerate(re.split(r"\r?\n", annotations), 1)]
    check_entities(sum(line.startswith("T") for _, line in lines))
    spans: dict[str, Span] = {}
    for place, line in lines:
        if line.startswith("T"):
            with at(place):
                id, offsets, words = _parts(MENTION, line, "T1<tab>Type START END<tab>text")
                spans[id] = _span(text, id, offsets, words)
    relations = [(place, line) for place, line in lines if line.startswith("R")]
    for place, line in relations:
        yield place, (line, text, spans, name)
    if not relations:
        yield "line 1", (None, text, spans, name)


def read(record: Any) -> Iterator[Instance | Entities]:
    line, text, spans, name = record
    if line is None:
        yield Entities(text, list(spans.values()), name)
        return
    id, label, role, head, other_role, tail = _parts(RELATION, line, "R1<tab>Type Arg1:T1 Arg2:T2")
    pair = Instance(
        text, lookup(spans, head, role), lookup(spans, tail, other_role), label, f"{name}:{id}"
    )
    yield pair.swapped() if (role, other_role) == ("Arg2", "Arg1") else pair


def _parts(pattern: re.Pattern[str], line: str, form: str) -> tuple[Any, ...]:
    if match := pattern.fullmatch(line):
        return match.groups()
    raise UserError(f"this line is not in brat's form. Write it as {form}.")


def _span(text: str, id: str, offsets: str, words: str | None) -> Span:
    """A split mention is taken from its first fragment to its last."""
    pieces = [[int(offset) for offset in piece.split()] for piece in offsets.split(";")]
    if len(pieces) == 1:
        return locate(text, id, words, pieces[0][0], pieces[0][1])
    for reading in (pieces, [[from_utf16(text, offset) for offset in piece] for piece in pieces]):
        if not words or same_words("".join(text[start:end] for start, end in reading), words):
            return locate(text, id, None, min(reading)[0], max(reading)[1])
    raise UserError(f"{id}: the offsets don't match {words!r}. Was the .txt file edited?")
