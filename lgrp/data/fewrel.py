"""FewRel (Han et al. 2018, CC BY-SA 4.0): 80 relations of 700 sentences."""

import hashlib
from dataclasses import replace
from pathlib import Path

from lgrp.data.benchmark import Benchmark, in_learning_order, reading
from lgrp.data.instance import Instance, Relation, Span, by_relation
from lgrp.data.reading import read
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
SYMMETRIC = ("P26", "P3373")  # spouse and sibling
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
    files = []
    for file in (folder / "train_wiki.json", folder / "val_wiki.json"):
        with reading(file, REMEDY):
            files.append(read(file, "fewrel"))
    # Were only one file in lower case, a capital would give away its relations.
    all_cased = all(any(row.text != row.text.lower() for row in rows) for rows in files)
    sentences = by_relation(row if all_cased else _lowered(row) for rows in files for row in rows)
    with reading(folder / "pid2name.json", REMEDY):
        names = read_json(folder / "pid2name.json")
        relations = [
            Relation(label, names[label][0], symmetric=label in SYMMETRIC) for label in sentences
        ]
    benchmark = Benchmark(published_tasks=10)
    for relation in in_learning_order(relations, order):
        benchmark.add_by_fifths(relation, sentences[relation.label], order)
    return benchmark


def _lowered(row: Instance) -> Instance:
    def moved(span: Span) -> Span:  # lower-casing can lengthen a letter, such as İ
        return Span(len(row.text[: span.start].lower()), len(row.text[: span.end].lower()))

    return replace(row, text=row.text.lower(), head=moved(row.head), tail=moved(row.tail))
