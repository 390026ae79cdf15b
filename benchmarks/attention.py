"""Does attention beat the mean once it has left its start? Run after the pipeline, on its result.

python -m benchmarks.attention --record metrics/benchmarks/NAME.json

The features are the last task's and stay fixed; only Wq and Wk train on, at each of several rates.
"""

from copy import deepcopy
from pathlib import Path

import torch
import typer
from torch import Tensor

from lgrp.data.instance import read_instances
from lgrp.evaluation.record import RECORD
from lgrp.evaluation.scores import predict, score
from lgrp.evaluation.summary import rounded
from lgrp.files import read_json, write_json
from lgrp.methods.base import PHASES
from lgrp.methods.lgrp import Lgrp
from lgrp.model.fit import Losses, fit
from lgrp.model.losses import contrastive_loss, cosines
from lgrp.model.prototypes import mean_prototypes, rows_by_relation
from stages.common import CHECKPOINTS, TASKS
from stages.phase import open_checkpoint

RATES = (1e-4, 1e-3, 1e-2)
EPOCHS = 5


def main(record: Path | None = None) -> None:
    run = read_json(RECORD)
    params = run["params"]
    method = open_checkpoint(CHECKPOINTS / params["tasks"]["last"] / PHASES[-1])
    assert isinstance(method, Lgrp)
    rows = read_instances(TASKS / "validation.jsonl")
    features, names = method.features(rows), [relation.label for relation in method.relations]
    bank, labels = method.bank, method.labels_of(method.memory)
    grouped, present = rows_by_relation(labels, len(method.relations))
    inputs = (method.queries, bank[grouped], present, params["build_prototypes"]["heads"])

    @torch.no_grad()
    def measure(prototypes: Tensor, weights: Tensor) -> dict[str, float]:
        predictions = predict(cosines(features, prototypes).cpu().numpy(), rows, names)
        largest = float(weights.amax(-1).mean())
        return {"accuracy": score(predictions, [names])["accuracy"], "largest_weight": largest}

    def trained_on(rate: float) -> dict[str, float]:
        attention, temperature = deepcopy(method.attention), params["replay"]["temperature"]

        def losses_of(batch: list[int]) -> Losses:
            loss = contrastive_loss(bank[batch], attention(*inputs), labels[batch], temperature)
            return {"contrastive": loss}

        torch.manual_seed(0)
        weights = [attention.query.weight, attention.key.weight]
        fit(losses_of, [(weights, rate)], len(bank), EPOCHS, params["replay"]["batch_size"])
        return measure(attention(*inputs), attention.weights(*inputs))

    uniform = present / present.sum(1, keepdim=True)
    results = {
        "mean": measure(mean_prototypes(bank[grouped], present), uniform),
        "attention": measure(method.prototypes, method.attention.weights(*inputs)),
    } | {f"attention, trained on at {rate}": trained_on(rate) for rate in RATES}
    print(*(f"{name}: {rounded(values)}" for name, values in results.items()), sep="\n")
    if record:
        about = {"run": run["name"], "split": "validation", "hardware": run["hardware"]}
        write_json(record, about | results)


if __name__ == "__main__":
    typer.run(main)
