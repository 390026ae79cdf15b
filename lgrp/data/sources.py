"""From a path to records: opening files, folders and archives, and recognising the format."""

import io
import json
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from lgrp.data.formats import (
    brat,
    fewrel,
    marked,
    table,
    tacred,
)
from lgrp.data.formats.json_records import START, json_records
from lgrp.data.formats.records import HOW_TO_SUPPLY, Records, read_text
from lgrp.errors import UserError

TEXT_FORMATS = {"csv": table, "tsv": table, "semeval": marked, "markers": marked}
# RuntimeError is for an archive with a password, or packed in an unknown way.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)

Opener = Callable[[], tuple[str, Records]]


def sources(path: str | Path, format: str | None) -> Iterator[tuple[str, int, Opener]]:
    """Each with its name, and its size where that is known."""
    if str(path) == "-":
        yield "standard input", 0, partial(_recognise, sys.stdin.buffer, format)
    elif Path(path).is_file() and zipfile.is_zipfile(path):  # doccano's export
        yield from _in_archive(Path(path), format)
    else:
        for file in files_in(Path(path)) if Path(path).is_dir() else [Path(path)]:
            size = file.stat().st_size if file.is_file() else 0
            yield str(file), size, partial(_open, file, format)


def _in_archive(path: Path, format: str | None) -> Iterator[tuple[str, int, Opener]]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in sorted(archive.namelist()) if name.endswith(".jsonl")]
            if not names:
                raise UserError(f"{path}: unpack this archive, or save this workbook as CSV.")
            unpacked = sum(archive.getinfo(name).file_size for name in names)
            for name in (name for name in names if not name.startswith("__MACOSX")):
                yield f"{path}/{name}", unpacked, partial(_recognise, archive.open(name), format)
    except (OSError, ValueError, *ZIP_ERRORS) as error:
        raise UserError(f"{path}: can't be unpacked ({error}). Export it again.") from error


def files_in(folder: Path) -> list[Path]:
    """A folder's data files; a brat document counts once, by its .ann file."""
    endings = {".jsonl", ".json", ".csv", ".tsv", ".txt", ".ann"}
    files = [file for file in sorted(folder.rglob("[!.]*")) if file.suffix.lower() in endings]
    return [file for file in files if file.suffix == ".ann" or not _is_brat(file)]


def _is_brat(file: Path) -> bool:
    return file.suffix in (".ann", ".txt") and file.with_suffix(".ann").exists()


def _open(file: Path, format: str | None) -> tuple[str, Records]:
    if format == "brat" or (format is None and _is_brat(file)):
        annotations, text = (
            read_text(file.with_suffix(end).open("rb")) for end in (".ann", ".txt")
        )
        return "brat", brat.records(annotations, text, file.stem)
    return _recognise(file.open("rb"), format)


def _recognise(binary: IO[bytes], format: str | None) -> tuple[str, Records]:
    buffered = io.BufferedReader(binary)  # type: ignore[type-var]
    start = buffered.peek()
    encoding = json.detect_encoding(start)
    if format in TEXT_FORMATS or not (format or START.match(start.decode(encoding, "ignore"))):
        text = read_text(buffered)
        if not text.strip():
            return "lines", iter(())
        format = format or _text_format(text)
        return format, TEXT_FORMATS[format].records(text)
    if format == "brat":
        raise UserError("brat needs its .ann and .txt files. Give the .ann file's path.")

    def all_records() -> Records:
        with io.TextIOWrapper(buffered, encoding) as text:
            yield from json_records(text)

    records = all_records()
    if format is None:
        first = next(records, None)
        format = _json_format(first[1]) if first else "lines"
        records = chain([first] if first else [], records)
        if format == "tacred":
            format, records = tacred.which_kind(records)
    return format, fewrel.records(records) if format == "fewrel" else records


def _text_format(text: str) -> str:
    if table.is_table(text):
        return "csv"
    if marked.ANY_MARKER.search(text):
        return "markers"
    raise UserError(f"no mentions were found. {HOW_TO_SUPPLY} For a table, {table.NO_HEADER}")


def _json_format(record: Any) -> str:
    keys = {str(key).strip().lower() for key in record} if isinstance(record, dict) else set()
    for format, signs in (
        ("lines", {"head", "tail"}),
        ("tacred", {"subj_start"}),
        ("core", {"e1_start"}),
        ("opennre", {"h", "t"}),
        ("label-studio", {"data"}),
        ("doccano", {"entities", "relations"}),
        ("prodigy", {"text", "relations"}),
        ("prodigy", {"text", "spans"}),
        ("prodigy", {"text", "answer"}),
        ("lines", {"text"}),
    ):
        if signs <= keys:
            return format
    return "fewrel" if keys and fewrel.is_fewrel(record) else "lines"
