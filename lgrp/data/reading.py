"""Reading a file of any supported format. docs/formats.md describes each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lgrp.data import limits
from lgrp.data.formats import (
    brat,
    core,
    doccano,
    fewrel,
    label_studio,
    lines,
    marked,
    opennre,
    prodigy,
    tacred,
)
from lgrp.data.formats.records import TOO_DEEP, at
from lgrp.data.instance import Entities, Instance
from lgrp.data.sources import ZIP_ERRORS, sources
from lgrp.errors import UserError

READERS: dict[str, Callable[[Any], Iterator[Instance | Entities]]] = {
    "lines": lines.read,
    "csv": lines.read,
    "tsv": lines.read,
    "semeval": marked.read,
    "markers": marked.read,
    "fewrel": fewrel.read,
    "tacred": tacred.read,
    "tacred-hf": partial(tacred.read, inclusive=False),
    "opennre": opennre.read,
    "core": core.read,
    "doccano": doccano.read,
    "label-studio": label_studio.read,
    "prodigy": prodigy.read,
    "brat": brat.read,
}
SEMEVAL_SUFFIX = re.compile(r"\s*\(\s*e([12])\s*,\s*e[12]\s*\)$", re.IGNORECASE)


def read(path: str | Path, format: str | None = None, *, labelled: bool = False) -> list[Instance]:
    """Every pair in a file, a zip or a folder. With `labelled`, each must have a label."""
    return list(_pairs(path, format, labelled, max_distance=None, streamed=False))


def stream(
    path: str | Path,
    format: str | None = None,
    *,
    labelled: bool = False,
    max_distance: int | None = None,
) -> Iterator[Instance]:
    """The same, a pair at a time; "-" is standard input.

    With `max_distance`, a text that only lists its entities gives all their ordered pairs.
    """
    return _pairs(path, format, labelled, max_distance, streamed=True)


def _pairs(
    path: str | Path, format: str | None, labelled: bool, max_distance: int | None, streamed: bool
) -> Iterator[Instance]:
    format = format and format.lower().replace("_", "-")
    if format is not None and format not in READERS:
        raise UserError(f"--format: got {format!r}. Use one of: {', '.join(READERS)}.")
    found = False
    for name, size, opened in sources(path, format):
        with at(name):
            try:
                limits.check_size(0 if streamed else size)
                kind, records = opened()
                for place, record in records:
                    with at(place):
                        items = list(READERS[kind](record))
                        for item in items:
                            _check(item)
                        pairs = [_finished(i, labelled) for i in items if isinstance(i, Instance)]
                    yield from pairs
                    found |= bool(pairs)
                    for item in items:
                        if isinstance(item, Entities) and max_distance is not None:
                            found = True
                            yield from item.pairs(max_distance)
            except UnicodeError as error:
                raise UserError(f"not valid Unicode text ({error}). Save it as UTF-8.") from error
            except RecursionError as error:
                raise UserError(TOO_DEEP) from error
            except (OSError, *ZIP_ERRORS) as error:
                raise UserError(f"can't be read ({error}). Check the path.") from error
    if not found:
        raise UserError(
            f"{path}: no relations were found. A relation joins two mentions; "
            "check that the export includes relations, and not only entities."
        )


def _check(item: Instance | Entities) -> None:
    label = getattr(item, "relation", None) or ""
    limits.refuse_over(limits.MAX_TEXT, len(item.text), "characters in a text", "Split it.")
    limits.refuse_over(limits.MAX_LABEL, len(label), "characters in a label", "Shorten it.")
    f"{item.text}{label}{item.id}".encode()  # JSON can spell half a surrogate pair


def _finished(pair: Instance, labelled: bool) -> Instance:
    """Tidy the label, and turn SemEval's direction suffix into the order of the pair."""
    label = " ".join((pair.relation or "").split())
    if suffix := SEMEVAL_SUFFIX.search(label):
        label, pair = label[: suffix.start()], pair.swapped() if suffix[1] == "2" else pair
    if labelled and not label:
        raise UserError("relation: this pair has no label. Add one (no_relation for none).")
    return replace(pair, relation=label or None)
