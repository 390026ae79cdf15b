"""What every part of the library passes around: instances, relations and tasks."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from lgrp.files import read_json, read_lines, write_json, write_lines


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
    id: str | None = None

    @classmethod
    def from_tokens(
        cls, tokens: Sequence[str], head: range, tail: range, relation: str, id: str
    ) -> Self:
        """Join the tokens with spaces; `head` and `tail` are ranges of token indices."""

        def span(indices: range) -> Span:
            if not 0 <= indices.start < indices.stop <= len(tokens):
                raise ValueError(
                    f"a mention covers tokens {indices.start} to {indices.stop - 1}, "
                    f"but the sentence has tokens 0 to {len(tokens) - 1}"
                )
            start = sum(len(token) + 1 for token in tokens[: indices.start])
            return Span(start, start + len(" ".join(tokens[indices.start : indices.stop])))

        return cls(" ".join(tokens), span(head), span(tail), relation, id)


@dataclass(frozen=True)
class Relation:
    label: str  # as the data spells it: "P177"
    name: str  # the words that the encoder reads: "crosses"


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


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    write_lines(path, map(asdict, instances))


def read_instances(path: Path) -> list[Instance]:
    """Read back what `write_instances` wrote."""
    return [
        Instance(**row | {"head": Span(**row["head"]), "tail": Span(**row["tail"])})
        for row in read_lines(path)
    ]
