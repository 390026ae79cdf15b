"""From measured rates to ratios and limits, and those as a table."""

from statistics import median
from typing import Any

from tabulate import tabulate

from lgrp.bench.baselines import BASELINE

# Operations for each weight and token: a multiplication and an addition in each product.
OPERATIONS = {"train": 6, "predict": 2}


def figures(
    rates: dict[str, list[float]],
    precisions: dict[str, str],
    weights: int,
    tokens: dict[str, float],
) -> dict[str, Any]:
    """`rates` has each job's repeats; `precisions` and `tokens` are for `train` and `predict`."""
    ratios, tables = {}, {}
    for kind, precision in precisions.items():
        per_sentence = OPERATIONS[kind] * weights * tokens[kind]
        rows = {"lgrp": rates[kind]}
        rows |= {
            n.removeprefix(f"{kind} "): r for n, r in rates.items() if n.startswith(f"{kind} ")
        }
        rows["limit"] = [rate / per_sentence for rate in rates[f"multiply {precision}"]]
        tables[kind] = {name: _spread(values) for name, values in rows.items()}
        ratios[f"{kind}_ratio"] = median(rows["lgrp"]) / median(rows[BASELINE])
        ratios[f"{kind}_share_of_limit"] = median(rows["lgrp"]) / median(rows["limit"])
    products = {p: [rate / 1e9 for rate in rates[f"multiply {p}"]] for p in precisions.values()}
    return ratios | {
        "sentences_per_second": tables,
        "giga_operations_per_second": {name: _spread(values) for name, values in products.items()},
        "precision": precisions,
        "weights": weights,
        "tokens_per_sentence": tokens,
    }


def _spread(values: list[float]) -> dict[str, Any]:
    return {"median": median(values), "min": min(values), "max": max(values), "repeats": values}


def as_text(results: dict[str, Any]) -> str:
    tables = results["sentences_per_second"]

    def cells(kind: str, name: str) -> list[str]:
        if not (own := tables[kind].get(name)):
            return ["", ""]
        spread = f"{own['median']:.1f} ({own['min']:.1f} to {own['max']:.1f})"
        return [spread, f"{tables[kind]['lgrp']['median'] / own['median']:.2f}"]

    rows = [[name, *cells("train", name), *cells("predict", name)] for name in tables["predict"]]
    headers = ["Sentences/s: median (range)", "Training", "lgrp is", "Prediction", "lgrp is"]
    products = results["giga_operations_per_second"].items()
    return "\n".join(
        [
            f"{results['encoder']} on {results['hardware']}; sentences: {results['sentences']}\n",
            tabulate(rows, headers, "github", disable_numparse=True),
            "",
            *(f"Matrix products in {p}: {rate['median']:.0f} GOP/s" for p, rate in products),
            *(f"Not measured: {name}; {why}." for name, why in results["not_measured"].items()),
            *(
                f"{key}: {results[key]:.2f}"
                for key in ("train_ratio", "train_share_of_limit", "predict_ratio")
            ),
        ]
    )
