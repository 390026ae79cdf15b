"""The train phase's rate beside a plain `transformers` loop's, on the same FewRel sentences.

python -m benchmarks.train_speed FEWREL_DIR --record metrics/benchmarks/train-speed.json
"""

import multiprocessing
import random
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
import typer
from torch import nn
from transformers import AutoModel

from lgrp.config import parse_settings
from lgrp.data import fewrel
from lgrp.data.instance import Task
from lgrp.evaluation.summary import rounded
from lgrp.files import write_json
from lgrp.methods.lgrp import Lgrp
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware, avoid_page_faults
from lgrp.model.pretrained import fetch_pretrained

BATCH = 32
# Ours passes over the sentences several times. So both sides are timed for about as long, and
# setting up the phase's optimiser, which the other side does only once, counts for less.
OUR_EPOCHS = 6
Loop = Callable[[Task], int]  # returns how many sentences it trained on


def our_loop(pretrained: Path) -> Loop:
    """The train phase itself, with its tokenising and its new optimiser."""
    avoid_page_faults()
    method = Lgrp.new(Encoder(pretrained), seed=0)

    def loop(task: Task) -> int:
        method.run_phase("train", task, parse_settings({"train": {"epochs": OUR_EPOCHS}}))
        return OUR_EPOCHS * len(task.instances)

    return loop


def transformers_loop(pretrained: Path, dropout: bool, tuned: bool = False) -> Loop:
    """fp32, padded to each batch's longest sentence, Adam. `tuned` adds bf16 and fusing."""
    ours = Encoder(pretrained)
    device, tokenizer = ours.hardware.device, ours.tokenizer
    model = AutoModel.from_pretrained(pretrained).to(device).train(dropout)
    head = nn.Linear(2 * ours.width, 80).to(device)
    optimiser = torch.optim.Adam([*model.parameters(), *head.parameters()], 1e-5, fused=tuned)

    def loop(task: Task) -> int:
        labels = [relation.label for relation in task.relations]
        for start in range(0, len(task.instances), BATCH):
            rows = task.instances[start : start + BATCH]
            tokens = [tokenizer.sentence(row) for row in rows]
            # The markers become ids 1 to 4, which BERT's vocabulary leaves unused.
            unpadded = [torch.tensor(t.ids).abs() for t in tokens]
            ids = nn.utils.rnn.pad_sequence(unpadded, batch_first=True).to(device)
            wanted = torch.tensor([t.wanted for t in tokens], device=device)
            gold = torch.tensor([labels.index(str(row.relation)) for row in rows], device=device)
            with torch.autocast(device.type, torch.bfloat16, enabled=tuned):
                hidden = model(input_ids=ids, attention_mask=ids > 0).last_hidden_state
            logits = head(hidden.take_along_dim(wanted[..., None], 1).flatten(1).float())
            nn.functional.cross_entropy(logits, gold).backward()
            optimiser.step()
            optimiser.zero_grad()
        return len(task.instances)

    return loop


LOOPS: dict[str, Callable[[Path], Loop]] = {
    "lgrp": our_loop,
    "transformers fp32": partial(transformers_loop, dropout=True),
    "transformers fp32, no dropout": partial(transformers_loop, dropout=False),
    "transformers bf16, no dropout": partial(transformers_loop, dropout=False, tuned=True),
}


@cache
def _loop(name: str, pretrained: Path) -> Loop:
    return LOOPS[name](pretrained)


def sentences_per_second(name: str, pretrained: Path, task: Task) -> float:
    loop = _loop(name, pretrained)
    start = time.perf_counter()
    sentences = loop(task)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return sentences / (time.perf_counter() - start)


def main(
    data_dir: Path,
    encoder: str = "bert-base-uncased",
    batches: int = 3,
    repeats: int = 3,
    record: Path | None = None,
) -> None:
    """Each repeat gives every loop the same new sentences, in turn, after one warm-up round."""
    task = fewrel.load(data_dir, order=0).tasks(1)[0]
    draw = partial(random.Random(0).sample, task.instances, batches * BATCH)
    hardware = Hardware.detect()
    names = [name for name in LOOPS if "bf16" not in name or hardware.device.type == "cuda"]
    rates: dict[str, list[float]] = {name: [] for name in names}
    with ExitStack() as stack:
        pretrained = Path(stack.enter_context(TemporaryDirectory()), "pretrained")
        fetch_pretrained(encoder, pretrained)
        # A process each, as users would run them: lgrp changes how its process allocates.
        spawn = multiprocessing.get_context("spawn")
        workers = {name: stack.enter_context(spawn.Pool(1)) for name in names}
        for repeat in range(repeats + 1):
            sample = Task(1, task.relations, draw())
            for name, worker in workers.items():
                rate = worker.apply(sentences_per_second, (name, pretrained, sample))
                if repeat:
                    rates[name].append(rate)
    ratios = {name: median(rates["lgrp"]) / median(values) for name, values in rates.items()}
    print(f"{encoder} on {hardware}")
    for name, values in rates.items():
        spread = f"{min(values):.1f} to {max(values):.1f}"
        print(f"{name:30}{median(values):8.1f} sentences/s ({spread}); lgrp is {ratios[name]:.1f}x")
    if record:
        about = {"encoder": encoder, "hardware": str(hardware), "torch": torch.__version__}
        sizes = {"batch_size": BATCH, "batches": batches}
        write_json(
            record, about | sizes | rounded({"sentences_per_second": rates, "ratio": ratios})
        )


if __name__ == "__main__":
    typer.run(main)
