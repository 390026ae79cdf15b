"""Whether each of the paper's findings holds in a preset's records."""

from collections.abc import Iterator
from statistics import fmean, stdev

from lgrp.evaluation.record import Record
from lgrp.evaluation.tables import Table
from reproduce.plan import Plan
from reproduce.tables import finals

ByOrder = dict[int, float]

HELPS = {
    "Label infusion helps": "without label infusion",
    "The label's words beat a learned token": "a learned token for the label",
    "Label-guided attention helps": "the mean for attention",
    "Distillation helps": "without distillation",
}
SMALL_MEMORY = 5
METHOD = """The gain is LGRP's lead in accuracy after the last task, as the mean over the orders
that both sides ran. The spread is the standard deviation of that gain or, where there is one such
order, of LGRP's own accuracy over its orders. "Similar relations" are the quarter that LGRP finds
most like another one, so that both sides are scored on the same."""


def verdict(ours: ByOrder, theirs: ByOrder, own_runs: ByOrder) -> list[str | None]:
    """The gain, the spread, and what they say."""
    gains = [ours[order] - theirs[order] for order in ours if order in theirs]
    if not gains:
        return [None, None, "not run"]
    gain, varying = fmean(gains), gains if len(gains) > 1 else [*own_runs.values()]
    if len(varying) < 2:
        return [f"{gain:+z.1f}", None, "one run cannot tell"]
    spread = stdev(varying)
    said = "inside the spread" if abs(gain) <= spread else "held" if gain > 0 else "did not hold"
    return [f"{gain:+z.1f}", f"{spread:.1f}", said]


def on_similar(records: list[Record], judges: list[Record]) -> ByOrder:
    """Accuracy on the relations that the judge of the same order finds most similar."""
    by_order = {judge["params"]["order"]: judge["analysis"]["similarity"] for judge in judges}
    found = {}
    for record in records:
        if similarity := by_order.get(order := record["params"]["order"]):
            labels = sorted(similarity, key=similarity.get)[-max(1, len(similarity) // 4) :]
            found[order] = fmean(record["relations"][label]["accuracy"][-1] for label in labels)
    return found


def _rows(plan: Plan) -> Iterator[list[str | None]]:
    lgrp, memory = plan.of_method("lgrp"), plan.preset.memory
    for claim, ablation in HELPS.items():
        sides = (finals(plan.of_ablation(name)) for name in ("intact", ablation))
        yield [claim, *verdict(next(sides), next(sides), finals(lgrp))]
    for rival in (method for method in memory.methods if method != "lgrp"):
        for size in (size for size in memory.sizes if size <= SMALL_MEMORY):
            ours, theirs = (finals(plan.of_memory(method, size)) for method in ("lgrp", rival))
            yield [f"LGRP leads {rival} with {size} stored", *verdict(ours, theirs, finals(lgrp))]
        ours, theirs = on_similar(lgrp, lgrp), on_similar(plan.of_method(rival), lgrp)
        yield [f"LGRP leads {rival} on similar relations", *verdict(ours, theirs, ours)]


def claims(plan: Plan) -> Table:
    return Table(["The paper's finding", "Gain", "Spread", "Here"], list(_rows(plan)))
