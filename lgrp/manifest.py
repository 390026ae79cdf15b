"""A model folder's `model.json`, and what people read of it. Nothing here imports torch."""

from pathlib import Path
from textwrap import indent
from typing import Any

from tabulate import tabulate

from lgrp.data.instance import NEGATIVE
from lgrp.errors import UserError
from lgrp.files import read_json

FILE = "model.json"
FORMAT = "lgrp model"
VERSION = 1


def exists(folder: Path) -> bool:
    return (folder / FILE).exists()


def read(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = read_json(folder / FILE)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(
            f"{folder} is no model: it has no {FILE}. `lgrp learn` makes one."
        ) from error
    except ValueError as error:
        raise UserError(f"{folder / FILE} is damaged ({error}). Restore it from a copy.") from error
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        raise UserError(f"{folder / FILE} was not written by lgrp. Choose another folder.")
    if about["version"] > VERSION:
        raise UserError(f"{folder} has format version {about['version']}. Upgrade lgrp to open it.")
    return about


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def check_writable(folder: Path) -> None:
    if exists(folder):
        read(folder)
    elif not is_vacant(folder):
        raise UserError(f"{folder} exists and is not a model. Choose a new or empty folder.")


def table(rows: list[list[Any]], headers: list[str]) -> str:
    """The first column is a label, and stays as it is even where it looks like a number."""
    text = [[f"{c:.1f}" if isinstance(c, float) else c for c in row] for row in rows]
    return tabulate(text, headers, missingval="-", disable_numparse=True)


def summary(about: dict[str, Any]) -> str:
    settings, relations = about["settings"], about["relations"]
    stored, held_out = (sum(r[key] for r in relations) for key in ("stored", "held_out"))
    order = {True: "", False: "either direction"}
    rows = [
        [r["label"], r["name"], r["stored"], r["held_out"], r["recall"], order[r["directed"]]]
        for r in relations
    ]
    lines = [
        f"{sum(r['label'] != NEGATIVE for r in relations)} relations; method {settings['method']} "
        f"on {settings['encoder']}; format version {about['version']}.",
        f"This model holds training sentences: {stored} stored for replay, {held_out} held out as "
        "a check.\nSharing it shares them. `lgrp export` writes a copy without them."
        if stored
        else "This model holds no training sentences, so it predicts but can't learn.",
        "Scores are calibrated on held-out sentences."
        if about["decision"]["calibrated"]
        else "Scores are not calibrated: too few sentences were held out.",
        "",
        table(rows, ["relation", "words", "stored", "held out", "recall %", ""]),
        "",
    ]
    for event in about["history"]:
        if "forgot" in event:
            lines.append(f"{event['date']}  forgot {event['forgot']}")
        else:
            learned = ", ".join(f"{label} ({count})" for label, count in event["learned"].items())
            lines.append(f"{event['date']}  learned {learned}")
    return "\n".join(lines)


def card(about: dict[str, Any]) -> str:
    # In a code block, so that whatever a label contains stays text.
    return f"""# A relation extraction model

Given a text and two mentions in it, a head and a tail, this model names their relation, or answers
`null` where none fits. It does not find the mentions. lgrp wrote this page, and rewrites it
whenever the model is saved.

    lgrp predict THIS_FOLDER pairs.jsonl

## Contents

{indent(summary(about), "    ")}

Recall is measured on the few held-out sentences, so it is a rough guide, and it holds only for
text like theirs. The encoder's weights were trained on the sentences, and keep the encoder's own
licence. The method is that of Liu et al. 2024, doi:10.7717/peerj-cs.2327.
"""
