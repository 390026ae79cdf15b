"""Turning a hub name or a user's folder into the one layout that `Encoder` opens."""

from pathlib import Path
from typing import Any

import torch

from lgrp.errors import UserError
from lgrp.files import staged


def _load(name: str, local_files_only: bool) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.set_verbosity_error()
    options: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # made up, where its files are missing
        raise ValueError("Its tokenizer has no words.")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # a part that the checkpoint lacks, often the pooler, is drawn
        model = AutoModel.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, **options
        )
    return model, tokenizer


def fetch_pretrained(name: str, folder: Path) -> None:
    """Write `config.json`, `tokenizer.json` and `model.safetensors` with today's tensor names.

    Done once, this spares every later process the seconds that importing `transformers` takes.
    """
    try:
        try:  # what is cached needs no connection
            model, tokenizer = _load(name, local_files_only=True)
        except (OSError, ValueError):
            model, tokenizer = _load(name, local_files_only=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"encoder: could not load {name!r}. Give a Hugging Face model's name (the first use "
            f"needs the network) or a folder with its tokenizer and safetensors weights.\n{error}"
        ) from error
    with staged(folder) as draft:
        model.save_pretrained(draft, save_original_format=False)
        tokenizer.save_pretrained(draft)
        if not (draft / "tokenizer.json").exists():
            raise UserError(f"encoder: {name!r} has no tokenizer.json. Choose a model with one.")
