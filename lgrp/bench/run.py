"""The benchmark: every job in turn, once to warm up and then several times."""

import math
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from tqdm import tqdm

from lgrp.bench.baselines import WAYS, Baselines, why_not
from lgrp.bench.ours import Ours
from lgrp.bench.report import figures
from lgrp.bench.sentences import draw_sentences
from lgrp.bench.timing import open_side, time_job
from lgrp.config import public_name
from lgrp.data.instance import Instance, by_relation
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware
from lgrp.model.pretrained import fetch_pretrained

TRAIN_SENTENCES, PREDICT_SENTENCES = 96, 192  # in each repeat
BATCH = 32


def benchmark(
    encoder: str, fewrel_dir: Path | None, repeats: int, seconds: float, device: str
) -> dict[str, Any]:
    hardware = Hardware.detect(device)
    sentences = draw_sentences(PREDICT_SENTENCES * (repeats + 1), fewrel_dir)
    skipped = {title: why for title, way in WAYS.items() if (why := why_not(way, hardware))}
    ways = {title: way for title, way in WAYS.items() if title not in skipped}
    training = "bf16" if hardware.matmul_dtype == torch.bfloat16 else "fp32"
    precisions = {"train": training, "predict": "int8" if hardware.int8 else training}
    # Each of our jobs runs next to its limit, so that both meet the machine in the same state.
    ours = [job for kind, own in precisions.items() for job in (f"multiply {own}", kind)]
    theirs = [f"train {title}" for title, way in ways.items() if not way.onnx]
    theirs += [f"predict {title}" for title in ways]
    with TemporaryDirectory() as scratch:
        pretrained = Path(scratch, "pretrained")
        fetch_pretrained(encoder, pretrained)
        jobs = {Ours: list(dict.fromkeys(ours)), Baselines: theirs}
        rates = _measure(jobs, pretrained, hardware, sentences, seconds)
        opened = Encoder(pretrained, hardware)
        weights = sum(p.numel() for p in opened.trunk.parameters() if p.requires_grad)
    lengths = [len(opened.tokenizer.sentence(row).ids) for row in sentences]
    timed = range(PREDICT_SENTENCES, len(sentences))
    tokens = {
        "train": fmean(lengths[i] for i in timed if i % PREDICT_SENTENCES < TRAIN_SENTENCES),
        "predict": fmean(lengths[i] for i in timed),
    }
    return figures(rates, precisions, weights, tokens) | {
        "not_measured": skipped,
        "encoder": public_name(encoder),
        "sentences": "FewRel" if fewrel_dir else "random words at FewRel's lengths",
        "hardware": str(hardware),
        "torch": torch.__version__,
    }


def _measure(
    jobs: dict[Any, list[str]],
    pretrained: Path,
    hardware: Hardware,
    sentences: list[Instance],
    seconds: float,
) -> dict[str, list[float]]:
    """Each job's rate in each repeat. A repeat gives all jobs the same new sentences."""
    starts = range(0, len(sentences), PREDICT_SENTENCES)
    rates: dict[str, list[float]] = {name: [] for names in jobs.values() for name in names}
    passes = dict.fromkeys(rates, 1)
    examples = [row for rows in by_relation(sentences).values() for row in rows[:4]]
    with ExitStack() as stack:
        total = len(starts) * len(rates)
        progress = stack.enter_context(tqdm(total=total, unit="job", file=sys.stderr))
        os.environ["TQDM_DISABLE"] = "1"  # for the two processes
        stack.callback(os.environ.pop, "TQDM_DISABLE")
        # A process for each side, as users would run them: lgrp changes how its process allocates.
        spawn = multiprocessing.get_context("spawn")
        sides = {side: stack.enter_context(ProcessPoolExecutor(1, spawn)) for side in jobs}
        for side, process in sides.items():
            process.submit(open_side, side, pretrained, hardware, examples).result()
        for start in starts:
            for side, name in ((side, name) for side, names in jobs.items() for name in names):
                progress.set_postfix_str(name)
                size = TRAIN_SENTENCES if name.startswith("train") else PREDICT_SENTENCES
                rows = sentences[start : start + size]
                if start:
                    amount, took = sides[side].submit(time_job, name, rows, passes[name]).result()
                    rates[name].append(amount / took)
                else:
                    # A warm-up. One that is over quickly runs again, to see how many passes fill
                    # `seconds`. Ours always do: their first call also sets their model up.
                    took = sides[side].submit(time_job, name, rows[:BATCH], 1).result()[1]
                    if took * size / BATCH < 2 * seconds or side is Ours:
                        took = sides[side].submit(time_job, name, rows, 1).result()[1]
                        passes[name] = max(1, math.ceil(seconds / took))
                progress.update()
    return rates
