import json
import subprocess
import sys
from statistics import fmean, stdev

import pytest
import torch
from helpers import CPU

from lgrp.bench.baselines import BASELINE, WAYS, Baselines, why_not
from lgrp.bench.report import as_text, figures
from lgrp.bench.sentences import draw_sentences
from lgrp.model.encoder import Encoder


def test_ratios_and_limits_follow_from_the_rates():
    rates = {
        "train": [30, 20, 21],
        f"train {BASELINE}": [3, 4, 2],
        "predict": [100, 90, 110],
        f"predict {BASELINE}": [10, 10, 20],
        "multiply bf16": [534e9] * 3,
        "multiply int8": [1000e9] * 3,
    }
    precisions, tokens = {"train": "bf16", "predict": "int8"}, {"train": 39, "predict": 40}
    found = figures(rates, precisions, 85_000_000, tokens)
    assert (found["train_ratio"], found["predict_ratio"]) == (7, 10)
    assert found["train_share_of_limit"] == pytest.approx(21 * 6 * 85e6 * 39 / 534e9)
    assert found["predict_share_of_limit"] == pytest.approx(100 * 2 * 85e6 * 40 / 1000e9)
    about = {"encoder": "e", "hardware": "h", "sentences": "s", "not_measured": {"x": "why"}}
    for part in ("21.0 (20.0 to 30.0)", "Not measured: x; why.", "predict_ratio: 10.00"):
        assert part in as_text(found | about)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_command_measures_every_way(tiny_source, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    options = ["--encoder", tiny_source, "--repeats", "2", "--seconds", "0", "--device", device]
    command = [sys.executable, "-m", "lgrp", "bench", "--json", *options]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    predict = found["sentences_per_second"]["predict"]
    assert {*predict, *found["not_measured"]} == {"lgrp", "limit", *WAYS}
    assert device == "cuda" or "ONNX Runtime int8, sorted by length" in predict
    assert {len(row["repeats"]) for row in predict.values()} == {2}
    assert found["weights"] == 2 * (4 * 33 * 32 + 33 * 64 + 65 * 32 + 4 * 32)


def test_the_baselines_compute_one_thing(tiny):
    rows = draw_sentences(16, None)
    baselines = Baselines(tiny, CPU, draw_sentences(32, None))

    def answers(way):
        [batch] = baselines._batches(rows, way)
        found = baselines._predictor(way)(*batch)
        return found[0].argmax(1).tolist() if way.onnx else found.tolist()

    exact = [way for name, way in WAYS.items() if "fp32" in name]
    assert len(set(answers(WAYS[BASELINE]))) > 1
    assert [answers(way) for way in exact] == [answers(WAYS[BASELINE])] * 3
    assert why_not(WAYS["transformers bf16, padded per batch"], CPU) == "this hardware has no bf16"


def test_the_random_sentences_are_as_long_as_fewrel_s(minilm, corpora):
    mark = Encoder(minilm, CPU).tokenizer.sentence
    ours, theirs = (
        [len(mark(row).ids) for row in draw_sentences(3000, folder)]
        for folder in (None, corpora / "fewrel")
    )
    assert fmean(ours) == pytest.approx(fmean(theirs), abs=1)
    assert stdev(ours) == pytest.approx(stdev(theirs), abs=1)
