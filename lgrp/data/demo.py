"""The bundled, model-written corpus. data/demo/README.md describes its files."""

import re
from pathlib import Path

from lgrp.data.benchmark import Benchmark, in_learning_order, reading
from lgrp.data.instance import Instance, Relation, Span

# Inverse and confusable relations are in different groups, so they arrive in different tasks.
GROUPS = (
    ("founded by", "born in", "parent of"),
    ("led by", "died in", "subsidiary of"),
    ("founder of", "lives in", "child of"),
    ("employee of", "owner of", "sibling of"),
)
MENTION = re.compile(r"\[(?P<head>.+?)\]|\{(?P<tail>.+?)\}")
REMEDY = "For the demo, set data_dir to data/demo; `git checkout data/demo` restores it."


def load(folder: Path, order: int) -> Benchmark:
    benchmark = Benchmark(published_tasks=len(GROUPS))
    for group in in_learning_order(GROUPS, order):
        for name in group:
            file = folder / f"{name.replace(' ', '_')}.txt"
            with reading(file, REMEDY):
                lines = enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
                rows = [parse(line, name, f"{file.stem}-{n}") for n, line in lines if line.strip()]
            benchmark.add_by_fifths(Relation(name, name), rows, order)
    return benchmark


def parse(line: str, relation: str, id: str) -> Instance:
    """Read a sentence with its [head] and {tail}."""
    mentions = list(MENTION.finditer(line))
    if sorted(str(match.lastgroup) for match in mentions) != ["head", "tail"]:
        raise ValueError(f"{id} needs one [head] and one {{tail}}")
    # Each mention loses its own two brackets, and moves up by those of the one before it.
    spans = {
        str(match.lastgroup): Span(match.start() - 2 * before, match.end() - 2 * before - 2)
        for before, match in enumerate(mentions)
    }
    text = MENTION.sub(lambda match: match["head"] or match["tail"], line)
    return Instance(text, spans["head"], spans["tail"], relation, id)
