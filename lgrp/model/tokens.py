"""Sentences as token ids, with markers around the two mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from lgrp.data.instance import Instance, Relation

# [E11] [E12] [E21] [E22] are rows 0 to 3 of the encoder's own table and start from these words.
MARKER_WORDS = ("[", "]", "{", "}")
HEAD_OPEN, HEAD_CLOSE, TAIL_OPEN, TAIL_CLOSE = range(4)


def added_token(row: int) -> int:
    """The id of a row in the encoder's own table: negative, so that no text can produce it."""
    return -1 - row


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    wanted: list[int]  # the positions whose outputs are read

    def mentions(self) -> list[range]:
        """The positions between a marked sentence's head markers, and between its tail's."""
        ends = (self.ids.index(added_token(row)) for row in (HEAD_CLOSE, TAIL_CLOSE))
        return [range(start + 1, end) for start, end in zip(self.wanted, ends, strict=True)]


class MarkerTokenizer:
    def __init__(self, file: Path, max_length: int) -> None:
        self.max_length = max_length
        self.tokenizer = Tokenizer.from_file(str(file))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a sentence stays text
        # What this model puts around a text: [CLS] and [SEP] for BERT.
        probe = self.tokenizer.encode("a")
        text = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.prefix: list[int] = probe.ids[: text[0]]
        self.suffix: list[int] = probe.ids[text[-1] + 1 :]
        # A task's sentences are tokenised once, however many epochs; a stream doesn't pile up.
        self._marked = lru_cache(maxsize=8192)(self._mark)

    def words(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def name_of(self, relation: Relation) -> list[int]:
        text = ": ".join(filter(None, (relation.name, relation.description)))
        return self.words(text) or self.words("relation")

    def sentence(self, instance: Instance, label: Sequence[int] = ()) -> Tokens:
        """`[CLS] marked sentence [SEP]`, then `label [SEP]` if given. Wants the opening markers."""
        ending = [*self.suffix, *self._fitted(label), *self.suffix] if label else self.suffix
        room = self.max_length - len(self.prefix) - len(ending)
        ids = [*self.prefix, *_crop(self._marked(instance), room), *ending]
        return Tokens(ids, [ids.index(added_token(row)) for row in (HEAD_OPEN, TAIL_OPEN)])

    def label(self, label: Sequence[int]) -> Tokens:
        """`[CLS] label [SEP]`. Wants the label's own tokens."""
        label, start = self._fitted(label), len(self.prefix)
        return Tokens([*self.prefix, *label, *self.suffix], [*range(start, start + len(label))])

    def _fitted(self, label: Sequence[int]) -> Sequence[int]:
        return label[: self.max_length // 4]

    def _mark(self, instance: Instance) -> list[int]:
        text, head, tail = instance.text, instance.head, instance.tail
        # At one offset, markers close before they open, and nested mentions nest.
        cuts = sorted(
            [
                (head.start, 1, -head.end, HEAD_OPEN),
                (tail.start, 1, -tail.end, TAIL_OPEN),
                (head.end, 0, -head.start, HEAD_CLOSE),
                (tail.end, 0, -tail.start, TAIL_CLOSE),
            ]
        )
        ids: list[int] = []
        done = 0
        for offset, *_, marker in cuts:
            # A space goes with the word after it, as byte-level tokenizers expect.
            piece = text[done:offset].rstrip()
            ids += [*self.words(piece), added_token(marker)]
            done += len(piece)
        return ids + self.words(text[done:])


def _crop(ids: list[int], room: int) -> list[int]:
    """Keep the `room` tokens nearest to a marker, so the markers themselves always survive."""
    if len(ids) <= room:
        return ids
    markers = [i for i, token in enumerate(ids) if token < 0]
    nearest_first = sorted(range(len(ids)), key=lambda i: min(abs(i - m) for m in markers))
    return [ids[i] for i in sorted(nearest_first[:room])]
