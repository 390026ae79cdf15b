"""The time that lgrp-plus takes to predict, as a multiple of lgrp's, measured in turns.

python -m benchmarks.predict_cost FEWREL_DIR --record metrics/benchmarks/NAME.json
"""

import time
from pathlib import Path
from statistics import median

import typer

from benchmarks.common import new_extractor, publish
from lgrp import Extractor
from lgrp.bench.sentences import draw_sentences
from lgrp.data import fewrel
from lgrp.data.instance import Instance, by_relation
from lgrp.extractor import ENCODER

SENTENCES = 192  # in each turn


def seconds(model: Extractor, rows: list[Instance]) -> float:
    start = time.perf_counter()
    list(model.predict_all(rows))
    return time.perf_counter() - start


def main(folder: Path, encoder: str = ENCODER, turns: int = 5, record: Path | None = None) -> None:
    """Both know all 80 relations, from one sentence each: more would not change their cost."""
    examples = [rows[0] for rows in by_relation(fewrel.load(folder, order=0).train).values()]
    plain, plus = (new_extractor(encoder, f"{{method: {name}}}") for name in ("lgrp", "lgrp-plus"))
    for model in (plain, plus):
        model.learn(examples, epochs=1)  # whose last step, reading the memory, is the warm-up
    sentences = draw_sentences(SENTENCES * turns, folder)
    shares = (sentences[turn::turns] for turn in range(turns))
    ratios = [seconds(plus, rows) / seconds(plain, rows) for rows in shares]
    publish(plus, "FewRel", {"ratio": median(ratios), "ratios": ratios}, record)


if __name__ == "__main__":
    typer.run(main)
