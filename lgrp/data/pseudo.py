"""Pseudo-instances: a stored pair of entities in words that it never stood in."""

import random
from dataclasses import replace

from lgrp.data.instance import NEGATIVE, Instance, Span


def with_mentions(frame: Instance, head: str, tail: str) -> Instance:
    """`frame` with other words for its mentions, unless those overlap."""
    backwards = frame.tail.start < frame.head.start
    first, second = (frame.tail, frame.head) if backwards else (frame.head, frame.tail)
    if first.end > second.start:
        return frame
    one, other = (tail, head) if backwards else (head, tail)
    start = frame.text[: first.start] + one + frame.text[first.end : second.start]
    spans = Span(first.start, first.start + len(one)), Span(len(start), len(start) + len(other))
    text = start + other + frame.text[second.end :]
    return replace(frame, text=text, head=spans[backwards], tail=spans[not backwards])


def pseudo_instance(
    row: Instance, stored: list[Instance], name: str, draw: random.Random
) -> Instance:
    """`row`'s pair, in one of its relation's `stored` sentences or around the relation's name."""
    if row.relation == NEGATIVE:  # another pair might well be related
        return row
    tail = Span(len(name) + 3, len(name) + 4)
    label = replace(row, text=f"a {name} b .", head=Span(0, 1), tail=tail)
    return with_mentions(draw.choice([label, *stored]), *row.mentions)
