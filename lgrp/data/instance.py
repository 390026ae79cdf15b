"""What every part of the library passes around: instances, relations and tasks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Any, Self

from lgrp.errors import UserError
from lgrp.files import read_json, read_lines, write_json, write_lines

NEGATIVE = "no_relation"  # every negative label becomes this one
CONTEXT = 1000  # characters on each side of a mention: more than an encoder reads
GAP = " ... "
MAX_DISTANCE = 200  # characters between two entities that are still paired: a long sentence


@dataclass(frozen=True)
class Span:
    """A mention's place in its text, in Unicode characters, end exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class Instance:
    text: str
    head: Span
    tail: Span
    relation: str | None = None
    id: int | str | None = None

    @classmethod
    def from_tokens(
        cls,
        tokens: Sequence[str],
        head: range,
        tail: range,
        relation: str | None,
        id: int | str | None,
    ) -> Self:
        """Join the tokens with spaces; `head` and `tail` are ranges of token indices."""

        def span(indices: range, role: str) -> Span:
            if not 0 <= indices.start < indices.stop <= len(tokens):
                raise UserError(
                    f"{role}: the offsets don't match: they cover tokens {indices.start} to "
                    f"{indices.stop - 1} of {len(tokens)}. Count tokens from 0."
                )
            start = sum(len(token) + 1 for token in tokens[: indices.start])
            words = " ".join(tokens[indices.start : indices.stop])
            if not words.strip():
                raise UserError(f"{role}: token {indices.start} is blank. Point to the mention.")
            return Span(start, start + len(words))

        return cls(" ".join(tokens), span(head, "head"), span(tail, "tail"), relation, id)

    @property
    def pair(self) -> tuple[str, Span, Span]:
        """What the model sees: two instances with this in common are the same example."""
        return self.text, self.head, self.tail

    @property
    def mentions(self) -> tuple[str, str]:
        return self.text[self.head.start : self.head.end], self.text[
            self.tail.start : self.tail.end
        ]

    def swapped(self) -> Self:
        return replace(self, head=self.tail, tail=self.head)

    def cropped(self) -> Self:
        """Without the parts of a long text that lie far from both mentions."""
        first, second = sorted((self.head, self.tail), key=lambda span: span.start)
        start, end = max(0, first.start - CONTEXT), max(first.end, second.end) + CONTEXT
        skip_from, skip_to = first.end + CONTEXT, second.start - CONTEXT
        if skip_from < skip_to:
            text = self.text[start:skip_from] + GAP + self.text[skip_to:end]
            skipped = skip_to - skip_from - len(GAP)
        else:
            text, skipped = self.text[start:end], 0

        def moved(span: Span) -> Span:
            by = start + (skipped if span is second else 0)
            return Span(span.start - by, span.end - by)

        return replace(self, text=text, head=moved(self.head), tail=moved(self.tail))

    def as_line(self) -> dict[str, Any]:
        """The public form: an instance line, with each mention's text."""
        line: dict[str, Any] = {} if self.id is None else {"id": self.id}
        line["text"] = self.text
        for role, span in (("head", self.head), ("tail", self.tail)):
            line[role] = asdict(span) | {"text": self.text[span.start : span.end]}
        return line | {"relation": self.relation}


@dataclass(frozen=True)
class Entities:
    """A text whose mentions are known, but not which of them are related."""

    text: str
    mentions: list[Span]
    id: int | str | None = None

    def pairs(self, max_distance: int) -> Iterator[Instance]:
        """Every ordered pair with at most `max_distance` characters between its mentions."""
        for head, tail in permutations(dict.fromkeys(self.mentions), 2):
            if max(head.start, tail.start) - min(head.end, tail.end) <= max_distance:
                yield Instance(self.text, head, tail, id=self.id)


@dataclass(frozen=True)
class Relation:
    label: str  # as the data spells it: "P177"
    name: str  # the words that the encoder reads: "crosses"
    description: str = ""
    symmetric: bool = False  # it holds in both directions, like "spouse"


@dataclass(frozen=True)
class Task:
    """The relations that arrive together, and their training sentences."""

    number: int  # from 1
    relations: list[Relation]
    instances: list[Instance]

    def save(self, folder: Path) -> None:
        relations = [asdict(relation) for relation in self.relations]
        write_json(folder / "task.json", {"number": self.number, "relations": relations})
        write_instances(folder / "train.jsonl", self.instances)

    @classmethod
    def load(cls, folder: Path) -> Self:
        task = read_json(folder / "task.json")
        relations = [Relation(**relation) for relation in task["relations"]]
        return cls(task["number"], relations, read_instances(folder / "train.jsonl"))


def by_relation(instances: Iterable[Instance]) -> dict[str, list[Instance]]:
    """Labelled instances by their label, in order of first appearance."""
    groups: dict[str, list[Instance]] = {}
    for instance in instances:
        groups.setdefault(str(instance.relation), []).append(instance)
    return groups


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    write_lines(path, map(asdict, instances))


def read_instances(path: Path) -> list[Instance]:
    """Read back what `write_instances` wrote."""
    return [
        Instance(**row | {"head": Span(**row["head"]), "tail": Span(**row["tail"])})
        for row in read_lines(path)
    ]
