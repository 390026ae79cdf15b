"""Sentences with inline markers, as in SemEval. The label follows a tab or a line break."""

import re
from collections.abc import Iterator
from typing import Any

from lgrp.data.formats.records import Records
from lgrp.data.instance import Instance, Span
from lgrp.errors import UserError

# Each family's markers: head opens, head closes, tail opens, tail closes.
FAMILIES = (
    ("<e1>", "</e1>", "<e2>", "</e2>"),
    ("[e1]", "[/e1]", "[e2]", "[/e2]"),
    ("[e11]", "[e12]", "[e21]", "[e22]"),
)
PATTERNS = {family: "|".join(map(re.escape, family)) for family in FAMILIES}
ANY_MARKER = re.compile("|".join(PATTERNS.values()), re.IGNORECASE)


def records(text: str) -> Records:
    found: list[tuple[str, dict[str, Any]]] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        place = f"line {number}"
        if not line.strip() or line.lstrip().lower().startswith("comment:"):
            continue
        if ANY_MARKER.search(line):
            found.append((place, _cells(line)))
        elif found and not found[-1][1]["relation"] and not _is_sentence(line):
            found[-1][1]["relation"] = line.strip()
        elif found or _is_sentence(line):  # anything else above the first sentence is a title
            raise UserError(f"{place}: this sentence has no markers. Mark both of its mentions.")
    return iter(found)


def _is_sentence(line: str) -> bool:
    return bool(re.match(r'\d+\s+"', line) or re.search(r'\s.*[.!?]"?\s*$', line.strip()))


def _cells(line: str) -> dict[str, Any]:
    """[number] sentence [label], between tabs; SemEval's sentence stands in quotes."""
    if numbered := re.fullmatch(r'\s*(\d+)\s+"(.*)"\s*', line):
        return {"id": numbered[1], "sentence": numbered[2], "relation": None}
    cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
    marked = [index for index, cell in enumerate(cells) if ANY_MARKER.search(cell)]
    others = cells[: marked[0]] + cells[marked[-1] + 1 :]
    id = others.pop(0) if marked[0] and (len(others) > 1 or others[0].isdigit()) else None
    sentence = " ".join(cells[marked[0] : marked[-1] + 1])
    sentence = sentence[1:-1] if id and sentence[0] == sentence[-1] == '"' else sentence
    return {"id": id, "sentence": sentence, "relation": others[0] if others else None}


def read(record: dict[str, Any]) -> Iterator[Instance]:
    sentence = record["sentence"]
    family = max(FAMILIES, key=lambda markers: sum(m in sentence.lower() for m in markers))
    first, *rest = re.split(f"({PATTERNS[family]})", sentence, flags=re.IGNORECASE)
    markers = [marker.lower() for marker in rest[::2]]
    for marker in family:
        if markers.count(marker) != 1:
            raise UserError(f"{marker} occurs {markers.count(marker)} times. It must occur once.")
    text, offsets = first.lstrip(), {}
    for marker, piece in zip(markers, rest[1::2], strict=True):
        offsets[marker] = len(text)
        # A marker that stood between spaces leaves one space, not two.
        text += piece.lstrip() if not text or text[-1].isspace() else piece
    spans = []
    for opening, closing in (family[:2], family[2:]):
        mention = text[offsets[opening] : offsets[closing]]
        if not mention.strip():
            raise UserError(f"no words stand between {opening} and {closing}. Enclose the mention.")
        start = offsets[opening] + len(mention) - len(mention.lstrip())
        spans.append(Span(start, start + len(mention.strip())))
    yield Instance(text.rstrip(), spans[0], spans[1], record["relation"], record["id"])
