"""The paper's tables, from a preset's records."""

from statistics import fmean
from typing import Any

from lgrp.evaluation.record import Record
from lgrp.evaluation.summary import mean_and_spread
from lgrp.evaluation.tables import Table, by_similarity
from reproduce.plan import ABLATIONS, PUBLISHED, Plan


def curve(record: Record) -> list[float]:
    return list(record["summary"]["accuracy"].values())


def finals(records: list[Record]) -> dict[int, float]:
    return {record["params"]["order"]: curve(record)[-1] for record in records}


def listed_orders(records: list[Record]) -> str:
    return ", ".join(map(str, finals(records)))


def hardware(records: list[Record]) -> str:
    return "; ".join(sorted({record["hardware"] for record in records}))


def published(plan: Plan, what: str) -> dict[str, Any]:
    found: dict[str, Any] = PUBLISHED.get(plan.preset.settings["dataset"], {}).get(what, {})
    return found if plan.preset.settings["tasks"] == 10 else {}


def _tasks(plan: Plan) -> list[str]:
    return [f"T{n + 1}" for n in range(plan.preset.settings["tasks"])]


def _orders_and_curve(plan: Plan, records: list[Record]) -> list[Any]:
    if not records:
        return ["not run", *[None] * len(_tasks(plan))]
    columns = zip(*map(curve, records), strict=True)
    return [listed_orders(records), *map(mean_and_spread, columns)]


def methods(plan: Plan) -> Table:
    rows = []
    for method in plan.preset.methods:
        rows.append([method, *_orders_and_curve(plan, plan.of_method(method))])
        if quoted := published(plan, "methods").get(method):
            rows.append([f"{method}, quoted", "all five", *quoted])
    return Table(["Method", "Orders", *_tasks(plan)], rows)


def effort(plan: Plan) -> Table:
    rows = []
    for method in plan.preset.methods:
        if records := plan.of_method(method):
            steps = [sum(log.get("steps", 0) for log in r["stages"].values()) for r in records]
            minutes = round(fmean(record["seconds"] for record in records) / 60)
            tried = [curve(r)[-1] for r in map(plan.record, plan.candidates(method)) if r]
            rows.append(
                [
                    method,
                    *tried,
                    round(fmean(filter(None, steps))) if any(steps) else None,
                    minutes,
                    hardware(records),
                ]
            )
    candidates = [
        "Validation: " + (", ".join(f"{k}={v}" for k, v in candidate.items()) or "defaults")
        for candidate in plan.preset.tuning
    ]
    return Table(["Method", *candidates, "Steps", "Minutes", "Hardware"], rows)


def ablations(plan: Plan) -> Table:
    quoted = published(plan, "ablations")
    rows = []
    for name in ABLATIONS:
        orders, *cells = _orders_and_curve(plan, plan.of_ablation(name))
        rows.append([name, orders, *cells[-5:], quoted.get(name)])
    return Table(["LGRP", "Orders", *_tasks(plan)[-5:], "Last task, quoted"], rows)


def parts(plan: Plan) -> Table:
    records = {name: plan.record(run) for name, run in plan.parts().items()}
    whole = records["lgrp-plus"]
    rows: list[list[Any]] = []
    for name, record in records.items():
        if not record:
            rows.append([name, "not run", None, None])
            continue
        own = curve(record)
        change = f"{own[-1] - curve(whole)[-1]:+z.1f}" if whole and record is not whole else None
        rows.append([name, own[-1], change, fmean(own) if len(own) > 1 else None])
    return Table(["Run", "After the last task", "Change", "Mean over the tasks"], rows)


def without_rows_tuned_on(plan: Plan) -> str:
    """Settings are chosen on order 0's validation rows, some of which other orders test on."""
    found = []
    for method in plan.preset.methods:
        own = [
            r.get("analysis", {}).get("accuracy_without_rows_tuned_on")
            for r in plan.of_method(method)
        ]
        if len(own) > 1 and all(own):
            found.append(f"{method} {mean_and_spread(own)}")
    start = "After the last task, without the test rows that order 0 validates on: "
    return f"{start}{', '.join(found)}." if found else ""


def memory(plan: Plan) -> Table:
    own = plan.preset.memory
    rows = [
        [
            method,
            *(mean_and_spread([*finals(plan.of_memory(method, n)).values()]) for n in own.sizes),
        ]
        for method in own.methods
    ]
    return Table(["Stored sentences", *map(str, own.sizes)], rows)


def similarity(plan: Plan) -> Table:
    own = plan.preset.memory
    tables = {method: by_similarity(plan.records(method, own.orders)) for method in own.methods}
    rows = [[method, *row] for method, table in tables.items() for row in table.rows]
    return Table(["Method", *by_similarity([]).header], rows)
