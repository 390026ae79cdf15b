"""Writing files and folders whole or not at all, and telling whether they changed."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a scratch path to write a file or folder to; it becomes `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".staged-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.is_dir():
            shutil.rmtree(target)
        # A rename, never a write in place: DVC hard-links its outputs to its cache.
        draft.replace(target)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, as_json(value))


def as_json(value: Any) -> str:
    """Indented, but for lists of numbers, which take one line."""
    text = json.dumps(value, indent=1, ensure_ascii=False)
    text = re.sub(r"\[\n([-+\d.e,\s]+)\]", lambda found: f"[{' '.join(found[1].split())}]", text)
    return text + "\n"


def write_lines(path: Path, values: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def digest(*paths: Path, pattern: str = "*") -> str:
    """Of the content of files, and of the files in folders that match `pattern`."""
    whole = hashlib.sha256()
    for path in paths:
        for file in filter(Path.is_file, [path, *sorted(path.rglob(pattern))]):
            whole.update(file.relative_to(path).as_posix().encode())
            whole.update(bytes.fromhex(sha256(file)))
    return whole.hexdigest()[:16]


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
