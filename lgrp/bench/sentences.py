"""The sentences that are timed."""

import random
from pathlib import Path

from lgrp.data import fewrel
from lgrp.data.instance import Instance, Span

RELATIONS = 8  # as in one task of FewRel
# FewRel's lengths in BERT's tokens, without the four markers, [CLS] and [SEP].
MEAN, DEVIATION, SHORTEST = 29, 8, 6
WORDS = "the of and in to was is for on with by he at from his an were are which city river".split()  # noqa: SIM905


def draw_sentences(count: int, fewrel_dir: Path | None) -> list[Instance]:
    """From FewRel's first task, or else random one-token words at FewRel's lengths."""
    draw = random.Random(0)
    if fewrel_dir:
        return draw.sample(fewrel.load(fewrel_dir, order=0).tasks(10)[0].instances, count)
    sentences = []
    for number in range(count):
        words = draw.choices(WORDS, k=max(SHORTEST, round(draw.gauss(MEAN, DEVIATION))))
        text = " ".join(words)
        head, tail = Span(0, len(words[0])), Span(len(text) - len(words[-1]), len(text))
        sentences.append(Instance(text, head, tail, relation=f"relation {number % RELATIONS}"))
    return sentences
