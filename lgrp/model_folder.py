"""A model as one self-contained folder. docs/own-data.md describes the format.

Saving writes a new `revision-N` subfolder and then replaces `model.json`, which names it. So at
any moment the folder holds one whole model, the old or the new.
"""

import shutil
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from lgrp import checkpoint, manifest
from lgrp.config import Settings, parse_settings
from lgrp.data.instance import Instance, read_instances, write_instances
from lgrp.decision import Decision
from lgrp.errors import UserError
from lgrp.files import staged, write_json, write_text
from lgrp.methods.base import PHASES, Method
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware

STORED_SETTINGS = {"method", "encoder", "memory_size", "seed", "prepare_encoder", *PHASES}


@dataclass
class Contents:
    settings: Settings
    method: Method
    decision: Decision | None = None  # until something is learned
    check: list[Instance] = field(default_factory=list)
    recall: dict[str, float] = field(default_factory=dict)  # on `check`, in percent
    negatives: list[str] = field(default_factory=list)  # the user's own labels for no relation
    history: list[dict[str, Any]] = field(default_factory=list)


def save(model: Contents, folder: Path) -> None:
    manifest.check_writable(folder)
    if manifest.exists(folder):
        _write(model, folder, manifest.read(folder)["revision"] + 1)
    else:
        with staged(folder.resolve()) as draft:
            _write(model, draft, revision=1)


def _write(model: Contents, folder: Path, revision: int) -> None:
    assert model.decision
    tensors = {k: getattr(model.decision, k) for k in ("directions", "is_relation", "boosts")}
    current = folder / f"revision-{revision}"
    with staged(current) as draft:
        model.method.encoder.save(draft / "encoder")
        checkpoint.save(model.method, draft / "state", with_trunk=False)
        write_instances(draft / "check.jsonl", model.check)
        save_file(tensors, draft / "decision.safetensors")
    about = describe(model) | {"revision": revision}
    write_json(folder / manifest.FILE, about)
    write_text(folder / "README.md", manifest.card(about))
    for old in folder.glob("revision-*"):
        if old != current:
            shutil.rmtree(old)


def describe(model: Contents) -> dict[str, Any]:
    assert model.decision
    method = model.method
    stored, held_out = (Counter(r.relation for r in rows) for rows in (method.memory, model.check))
    relations = [
        asdict(relation)
        | {
            "stored": stored[relation.label],
            "held_out": held_out[relation.label],
            "recall": model.recall.get(relation.label),
            "directed": bool(direction.any()),
        }
        for relation, direction in zip(method.relations, model.decision.directions, strict=True)
    ]
    return {
        "format": manifest.FORMAT,
        "version": manifest.VERSION,
        "settings": model.settings.model_dump(include=STORED_SETTINGS),
        "relations": relations,
        "negatives": model.negatives,
        "decision": {k: getattr(model.decision, k) for k in ("floor", "temperature", "calibrated")},
        "history": model.history,
    }


def load(folder: Path, hardware: Hardware) -> Contents:
    about = manifest.read(folder)
    current = folder / f"revision-{about['revision']}"
    try:
        return Contents(
            parse_settings(about["settings"]),
            checkpoint.load(current / "state", Encoder(current / "encoder", hardware)),
            Decision(**load_file(current / "decision.safetensors") | about["decision"]),
            read_instances(current / "check.jsonl"),
            {r["label"]: r["recall"] for r in about["relations"] if r["recall"] is not None},
            about["negatives"],
            about["history"],
        )
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"{folder} is damaged ({error}). Restore it from a copy.") from error
