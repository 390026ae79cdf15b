"""What people read of a model: `lgrp info`, and the README in its folder."""

from textwrap import indent
from typing import Any

from lgrp.data.instance import NEGATIVE
from lgrp.terminal import printable, table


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
    return printable("\n".join(lines))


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
