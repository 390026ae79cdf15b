import re
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModel, BertTokenizer

from lgrp.config import parse_settings
from lgrp.data import demo
from lgrp.evaluation.scores import predict, score
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware

ROOT = Path(__file__).parent.parent
DEMO = demo.load(ROOT / "data/demo", order=0)
CPU = Hardware(torch.device("cpu"), torch.float32)
QUICK = {
    "train": {"epochs": 2, "learning_rate": 1e-3},
    "replay": {"epochs": 1, "learning_rate": 1e-3},
    "distill": {"epochs": 1},
}


def make_tiny_encoder(folder, architecture="bert", **config):
    text = " ".join(row.text for row in DEMO.train).lower()
    words = sorted(set(re.findall(r"\w+|\S", text + " [ ] { } sep e11")))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    # Weights well above BERT's 0.02, so that attention and the activation are far from linear.
    sizes |= {"intermediate_size": 64, "initializer_range": 0.2, "pad_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, vocab_size=len(vocabulary), **sizes | config)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def quick_settings(**changes):
    sections = {name: values | changes.pop(name, {}) for name, values in QUICK.items()}
    return parse_settings(sections | changes)


def learn(pretrained, settings, tasks=None, hardware=CPU, after_phase=lambda method: method):
    """A model after the given tasks, by default the demo's first two."""
    method = method_class(settings.method).new(Encoder(pretrained, hardware), settings.seed)
    for task in tasks or DEMO.tasks(4)[:2]:
        for phase in PHASES:
            method.run_phase(phase, task, settings)
            method = after_phase(method)
    return method


def accuracy(method, rows):
    labels = [relation.label for relation in method.relations]
    rows = [row for row in rows if row.relation in labels]
    return score(predict(method.scores(rows).cpu().numpy(), rows, labels), [labels])["accuracy"]
