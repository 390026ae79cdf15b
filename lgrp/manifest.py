"""A model folder's `model.json` and its lock. Nothing here imports torch."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lgrp.errors import UserError
from lgrp.files import as_json, flush, is_vacant, read_json, sha256, staged

FILE = "model.json"
FORMAT = "lgrp model"
VERSION = 1


def exists(folder: Path) -> bool:
    return (folder / FILE).exists()


def checksum(about: dict[str, Any]) -> str:
    """Of the content and not the bytes, which git may give other line ends."""
    content = {key: value for key, value in about.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write(folder: Path, about: dict[str, Any]) -> None:
    with staged(folder / FILE) as draft:
        draft.write_bytes(as_json(about | {"checksum": checksum(about)}).encode())
        flush(draft)
    flush(folder)


def read(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = read_json(folder / FILE)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(
            f"{folder} is no model: it has no {FILE}. `lgrp learn` makes one."
        ) from error
    except (ValueError, RecursionError) as error:
        raise damaged(folder / FILE, "is cut short or not JSON") from error
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise UserError(f"{folder / FILE} was not written by lgrp. Choose another folder.")
    if isinstance(version := about.get("version"), int) and version > VERSION:
        raise UserError(f"{folder / FILE} has format version {version}. Upgrade lgrp to open it.")
    if about.get("checksum") != checksum(about):
        raise damaged(folder / FILE, "has been altered")
    return about


def verify(revision: Path, files: dict[str, str]) -> None:
    for name, expected in files.items():
        if not (revision / name).is_file():
            raise damaged(revision / name, "is missing")
        if sha256(revision / name) != expected:
            raise damaged(revision / name, "is cut short or has been altered")


def damaged(file: Path, how: str) -> UserError:
    return UserError(f"{file} {how}. Restore the model from a copy.")


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Be the one who changes a model, or makes a new one: a second save would undo the first."""
    if exists(folder):
        read(folder)
    elif not is_vacant(folder):
        raise UserError(
            f"{folder} exists and is not a model: it has no {FILE}. Choose a new or empty folder."
        )
    real = folder.resolve()
    for place in filter(Path.exists, (real, real.parent)):
        if not os.access(place, os.W_OK):
            raise UserError(f"{place} is read-only. Copy the model, or choose another folder.")
    try:
        with FileLock(real.with_name(f".{real.name}.lock"), timeout=0, is_singleton=True):
            yield
    except Timeout as error:
        raise UserError(f"{folder} is busy: another command is changing it. Try later.") from error
