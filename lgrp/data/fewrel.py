"""FewRel (Han et al. 2018, CC BY-SA 4.0): 80 relations of 700 sentences."""

import hashlib
from pathlib import Path
from typing import Any

from lgrp.data.benchmark import Benchmark, in_learning_order, reading
from lgrp.data.instance import Instance, Relation
from lgrp.errors import UserError
from lgrp.files import read_json, staged

URL = (
    "https://raw.githubusercontent.com/thunlp/FewRel/278a2315d2138810a379cd8d5718914dc56e2582/data"
)
BLOB_IDS = {
    "train_wiki.json": "4fee283724b455bab1fcbf76bfdef02283bb44f5",
    "val_wiki.json": "fe103ba5f52de1f0c070d66c7a8ba9de20c9f96c",
    "pid2name.json": "00b632be58e00b5337c054ac8a46bda1f4c27b0e",
}
REMEDY = (
    f"Put {', '.join(BLOB_IDS)} from {URL}/ into one folder and set data_dir to it "
    "(make fewrel DATA_DIR=folder)."
)


def blob_id(content: bytes) -> str:
    """Git's checksum, which is the one that FewRel's repository publishes."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(folder: Path, url: str = URL, blob_ids: dict[str, str] = BLOB_IDS) -> Path:
    """Fetch the files that `folder` doesn't already hold intact."""
    import requests

    for name, expected in blob_ids.items():
        file = folder / name
        if file.exists() and blob_id(file.read_bytes()) == expected:
            continue
        try:
            response = requests.get(f"{url}/{name}", timeout=60)
            response.raise_for_status()
        except requests.RequestException as error:
            raise UserError(
                f"Could not download {name} ({error}). Try again. Or: {REMEDY}"
            ) from error
        if blob_id(response.content) != expected:
            raise UserError(
                f"The download of {name} has the wrong checksum. Try again. Or: {REMEDY}"
            )
        with staged(file) as draft:
            draft.write_bytes(response.content)
    return folder


def load(folder: Path, order: int) -> Benchmark:
    files = {}
    all_cased = True
    for file in (folder / "train_wiki.json", folder / "val_wiki.json"):
        with reading(file, REMEDY):
            files[file] = read_json(file)
            rows = (row for rows in files[file].values() for row in rows)
            all_cased &= any(token != token.lower() for row in rows for token in row["tokens"])
    sentences: dict[str, list[Instance]] = {}
    for file, relations in files.items():
        with reading(file, REMEDY):
            for label, rows in relations.items():
                # Were only one file in lower case, a capital would give away its relations.
                sentences[label] = [
                    _instance(row, label, number, lower=not all_cased)
                    for number, row in enumerate(rows)
                ]
    benchmark = Benchmark(published_tasks=10)
    with reading(folder / "pid2name.json", REMEDY):
        names = read_json(folder / "pid2name.json")
        named = [Relation(label, names[label][0]) for label in sentences]
    for relation in in_learning_order(named, order):
        benchmark.add_by_fifths(relation, sentences[relation.label], order)
    return benchmark


def _instance(row: dict[str, Any], label: str, number: int, lower: bool) -> Instance:
    tokens = [token.lower() for token in row["tokens"]] if lower else row["tokens"]
    # An entity is [name, id, mentions]; the first mention is the marked one.
    head, tail = (range(row[key][2][0][0], row[key][2][0][-1] + 1) for key in ("h", "t"))
    return Instance.from_tokens(tokens, head, tail, label, f"{label}-{number}")
