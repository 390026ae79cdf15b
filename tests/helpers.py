import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
import torch
from transformers import AutoConfig, AutoModel, BertTokenizer

from lgrp.config import parse_settings
from lgrp.data import demo
from lgrp.evaluation.scores import predict
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware

ROOT = Path(__file__).parent.parent
DEMO = demo.load(ROOT / "data/demo", order=0)
CPU = Hardware(torch.device("cpu"), torch.float32)
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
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
    found = predict(method.scores(rows).cpu().numpy(), rows, labels)
    return 100 * sum(p.predicted == p.gold for p in found) / len(found)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(arguments, port, folder):
    """One of MLflow's servers, on loopback."""
    command = ["mlflow", *arguments, "--workers", "1", "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"PATH": PATH, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as process:
        try:
            for _ in range(240):
                assert process.poll() is None
                with suppress(requests.RequestException):
                    requests.get(f"http://127.0.0.1:{port}/health", timeout=5)
                    break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
