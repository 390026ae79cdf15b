"""A model as one self-contained folder. docs/own-data.md describes the format.

Saving writes a new `revision-N` subfolder and then replaces `model.json`, which names it. So at
any moment the folder holds one whole model, the old or the new.
"""

import re
import shutil
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from lgrp import checkpoint, manifest
from lgrp.card import card
from lgrp.config import Settings, parse_settings
from lgrp.data.instance import Instance, read_instances, write_instances
from lgrp.decision import Decision
from lgrp.errors import UserError
from lgrp.files import flush, sha256, staged, write_text
from lgrp.methods.base import PHASES, Method
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware

STORED_SETTINGS = {"method", "encoder", "memory_size", "seed", "prepare_encoder", "plus", *PHASES}
OURS = re.compile(r"revision-\d+|\.staged-.*")


@dataclass
class Contents:
    settings: Settings
    method: Method
    decision: Decision | None = None  # until something is learned
    check: list[Instance] = field(default_factory=list)
    recall: dict[str, float] = field(default_factory=dict)  # on `check`, in percent
    negatives: list[str] = field(default_factory=list)  # the user's own labels for no relation
    history: list[dict[str, Any]] = field(default_factory=list)
    ancestors: set[str] = field(default_factory=set)  # the checksums that it was loaded or saved as


def save(model: Contents, folder: Path, overwrite: bool = False) -> None:
    with manifest.changing(folder):
        there = manifest.read(folder) if manifest.exists(folder) else None
        if there and there["checksum"] not in model.ancestors and not overwrite:
            raise UserError(
                f"{folder} holds another model, or has changed since this one was loaded. "
                "Save to a new folder, or give overwrite=True to lose what it has learned."
            )
        try:
            if there:
                _write(model, folder, there["revision"] + 1)
            else:
                _write_first(model, folder.resolve())
        except (OSError, SafetensorError) as error:
            raise UserError(f"Could not save to {folder}: {error}. Is the disk full?") from error


def _write_first(model: Contents, folder: Path) -> None:
    # Under a fixed name, so that the next save removes what a killed one left.
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        _write(model, draft, revision=1)
        draft.rename(folder)  # which fails on a folder that is no longer empty
        flush(folder.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(model: Contents, folder: Path, revision: int) -> None:
    assert model.decision
    tensors = {k: getattr(model.decision, k) for k in ("directions", "is_relation", "boosts")}
    current = folder / f"revision-{revision}"
    _remove_all_but(folder, revision - 1)
    with staged(current) as draft:
        model.method.encoder.save(draft / "encoder")
        checkpoint.save(model.method, draft / "state", with_trunk=False)
        write_instances(draft / "check.jsonl", model.check)
        save_file(tensors, draft / "decision.safetensors")
    written = sorted(current.rglob("*"))
    for path in (*written, current, folder):
        flush(path)
    files = {
        file.relative_to(current).as_posix(): sha256(file) for file in written if file.is_file()
    }
    about = describe(model) | {"revision": revision, "files": files}
    model.ancestors.add(manifest.checksum(about))
    manifest.write(folder, about)
    _remove_all_but(folder, revision)
    write_text(folder / "README.md", card(about))


def _remove_all_but(folder: Path, revision: int) -> None:
    """Other revisions, and the drafts of killed saves. What the user put there stays."""
    for path in list(folder.glob("*")):
        if OURS.fullmatch(path.name) and path.name != f"revision-{revision}":
            shutil.rmtree(path)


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
    while True:
        about = manifest.read(folder)
        try:
            return _read(folder / f"revision-{about['revision']}", about, hardware)
        except Exception:
            # A save may have removed this revision meanwhile; then there is a newer one.
            if manifest.read(folder) == about:
                raise


def _read(revision: Path, about: dict[str, Any], hardware: Hardware) -> Contents:
    manifest.verify(revision, about["files"])
    return Contents(
        parse_settings(about["settings"]),
        checkpoint.load(revision / "state", Encoder(revision / "encoder", hardware)),
        Decision(**load_file(revision / "decision.safetensors") | about["decision"]),
        read_instances(revision / "check.jsonl"),
        {r["label"]: r["recall"] for r in about["relations"] if r["recall"] is not None},
        about["negatives"],
        about["history"],
        {about["checksum"]},
    )
