from statistics import fmean
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from lgrp.config import Settings
from lgrp.data.instance import Instance, by_relation, read_instances
from lgrp.evaluation import analysis
from lgrp.evaluation.scores import confusions
from lgrp.evaluation.summary import rounded
from lgrp.files import read_json, read_lines, staged, write_json, write_text
from lgrp.methods.base import PHASES, Method
from lgrp.model import label_trace
from lgrp.model.encoder import Encoder
from lgrp.terminal import printable
from stages.common import ANALYSIS, CHECKPOINTS, PRETRAINED, SCORES, TASKS, load_settings, run
from stages.phase import open_checkpoint

# Of each relation: to measure its similarity, and to draw it.
SAMPLED, DRAWN = 10, 40


def main() -> None:
    """Look into the last task's model: similar relations, confusions, labels and attention."""
    settings = load_settings("analyse")
    last = settings.tasks.last
    method = open_checkpoint(CHECKPOINTS / last / PHASES[-1])
    labels = [relation.label for relation in method.relations]
    held_out = by_relation(read_instances(TASKS / f"{settings.evaluate.split}.jsonl"))
    groups = [held_out[label] for label in labels]
    sample, classes = first_of_each(groups, SAMPLED)
    stored = method.memory or sample  # finetune keeps none
    means = analysis.means_of(features(method, stored), method.labels_of(stored).cpu().numpy())
    # Chosen by the untrained encoder, so that runs on the same data draw the same relations.
    untrained = Encoder(PRETRAINED).read_sentences(sample).cpu().numpy()
    similar = analysis.most_similar(analysis.means_of(untrained, classes))
    drawn, classes = first_of_each([groups[n] for n in similar], DRAWN)
    predictions = read_lines(SCORES / last / "predictions.jsonl")
    found = {
        "similarity": rounded(dict(zip(labels, analysis.similarities(means), strict=True)), 4),
        "confusions": confusions((p["gold"], p["predicted"]) for p in predictions),
        "similar_relations": {"relations": [labels[n] for n in similar]}
        | rounded(analysis.cluster_map(features(method, drawn), classes), 3),
        "labels": rounded(label_maps(labels), 3),
    }
    if settings.evaluate.split == "test":
        tuned_on = set(read_json(TASKS / "test_rows_tuned_on.json"))
        hits = [p["gold"] == p["predicted"] for n, p in enumerate(predictions) if n not in tuned_on]
        found["accuracy_without_rows_tuned_on"] = 100 * fmean(hits) if hits else None
    weights = attention(method, settings)
    found["attention"] = rounded({r: [w for w, _ in rows] for r, rows in weights.items()}, 3)
    with staged(ANALYSIS) as draft:
        write_json(draft / "analysis.json", found)
        # Apart from the record and the plots, which get published: these are training sentences.
        write_text(draft / "attention.txt", attention_list(weights))


def first_of_each(groups: list[list[Instance]], count: int) -> tuple[list[Instance], Any]:
    classes = [n for n, rows in enumerate(groups) for _ in rows[:count]]
    return [row for rows in groups for row in rows[:count]], np.array(classes)


def features(method: Method, rows: list[Instance]) -> Any:
    return method.features(rows).cpu().numpy()


def label_maps(labels: list[str]) -> dict[str, Any]:
    trace = load_file(CHECKPOINTS / "t1" / PHASES[0] / label_trace.FILE)
    classes = trace.pop("classes")
    return {
        "relations": labels[: classes.max() + 1],
        "classes": classes.tolist(),
        "epochs": {n: analysis.label_map(trace[n], classes) for n in sorted(trace, key=int)},
    }


def attention(method: Method, settings: Settings) -> dict[str, list[tuple[float, Instance]]]:
    """Each relation's stored sentences, the weightiest first."""
    weights = method.memory_weights(settings)
    found: dict[str, list[tuple[float, Instance]]] = {}
    if weights is not None:
        for weight, row in zip(weights.tolist(), method.memory, strict=True):
            found.setdefault(str(row.relation), []).append((weight, row))
    return {label: sorted(rows, key=lambda pair: -pair[0]) for label, rows in found.items()}


def attention_list(weights: dict[str, list[tuple[float, Instance]]]) -> str:
    lines = []
    for label, rows in weights.items():
        lines.append(label)
        for weight, row in rows:
            head, tail = row.mentions
            lines.append(f"  {weight:.3f}  {' '.join(f'({head}; {tail}) {row.text}'.split())}")
    return printable("\n".join(lines) or "This run's prototypes weigh no sentences.") + "\n"


if __name__ == "__main__":
    run(main)
