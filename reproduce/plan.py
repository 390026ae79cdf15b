"""A preset as the runs that it stands for, and their records."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lgrp.config import Section, Settings, parse_settings
from lgrp.evaluation.record import Record, public_params, run_name
from lgrp.files import read_json

Choices = dict[str, Any]  # settings by dotted key, as in a grid

PRESETS = Path(__file__).with_name("presets.yaml")
PUBLISHED = yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())
PUBLISHED_TASKS = {"fewrel": 10, "tacred": 10, "demo": 4}
ABLATIONS: dict[str, Choices] = {
    "intact": {},
    "without distillation": {"distill.multi_similarity": False},
    "without label infusion": {"train.label_infusion": False},
    "a learned token for the label": {"train.label_tokens": "special"},
    "the mean for attention": {"build_prototypes.pooling": "mean"},
}
PLUS: Choices = {"method": "lgrp-plus"}
PARTS: dict[str, Choices] = {
    "lgrp-plus": PLUS,
    "without the mentions' tokens": PLUS | {"plus.mentions": False},
    "without carrying the statistics": PLUS | {"plus.carry": False},
    "without the drift bonus": PLUS | {"plus.drift_bonus": 0.0},
    "without reversed pairs": PLUS | {"train.reversed_share": 0.0},
    "without distillation": PLUS | {"plus.feature_weight": 0.0},
    "with memory in the batches": PLUS | {"train.memory_share": 0.25, "train.pseudo_share": 0.0},
    "with memory and pseudo-instances": PLUS | {"train.memory_share": 0.25},
    "lgrp": {"method": "lgrp"},
    "the ceiling: lgrp-plus on all relations at once": PLUS | {"tasks": 1},
}
VALIDATION: Choices = {"order": 0, "evaluate.split": "validation"}


class Memory(Section):
    methods: list[str] = []
    sizes: list[int] = []
    orders: list[int] = []


class Preset(Section):
    title: str
    settings: Choices
    tuning: list[Choices] = []
    methods: dict[str, list[int]]  # each with its orders
    ablations: list[int] = []
    memory: Memory = Memory()
    parts: bool = False


def read_presets(file: Path = PRESETS) -> dict[str, Preset]:
    return {name: Preset(**values) for name, values in yaml.safe_load(file.read_bytes()).items()}


def with_defaults(choices: Choices) -> Choices:
    """Every setting, so that what an experiment left in params.yaml plays no part."""
    values = Settings().model_dump()
    for key, value in choices.items():
        section, _, name = key.rpartition(".")
        (values[section] if section else values)[name] = value
    return values


def name_of(choices: Choices) -> str:
    count = choices["tasks"]
    chain = {"last": f"t{count}", "prev": {f"t{n + 1}": f"t{n}" for n in range(count)}}
    settings = parse_settings(with_defaults(choices | {"tasks": chain}))
    return run_name(public_params(settings), PUBLISHED_TASKS.get(settings.dataset))


@dataclass(frozen=True)
class Plan:
    name: str
    preset: Preset
    runs: Path  # the folder of records

    def record(self, choices: Choices) -> Record | None:
        file = self.runs / f"{name_of(choices)}.json"
        return read_json(file) if file.exists() else None

    def candidates(self, method: str) -> list[Choices]:
        own = self.preset.settings | {"method": method}
        return [own | candidate | VALIDATION for candidate in self.preset.tuning]

    def chosen(self, method: str) -> Choices | None:
        """The candidate that did best on validation data; None until all have run."""
        scores = []
        for candidate in self.candidates(method):
            if not (record := self.record(candidate)):
                return None
            scores.append(record["summary"]["final_accuracy"])
        return self.preset.tuning[scores.index(max(scores))] if scores else {}

    def tests(self, method: str, orders: list[int], changes: Choices) -> list[Choices]:
        if (chosen := self.chosen(method)) is None:
            return []
        own = self.preset.settings | {"method": method} | chosen | changes
        return [own | {"order": order} for order in orders]

    def records(
        self, method: str, orders: list[int], changes: Choices | None = None
    ) -> list[Record]:
        return list(filter(None, map(self.record, self.tests(method, orders, changes or {}))))

    def of_method(self, method: str) -> list[Record]:
        return self.records(method, self.preset.methods.get(method, []))

    def of_ablation(self, name: str) -> list[Record]:
        return self.records("lgrp", self.preset.ablations, ABLATIONS[name])

    def of_memory(self, method: str, size: int) -> list[Record]:
        return self.records(method, self.preset.memory.orders, {"memory_size": size})

    def sizes_run(self) -> list[int]:
        memory = self.preset.memory
        return [n for n in memory.sizes if any(self.of_memory(m, n) for m in memory.methods)]

    def parts(self) -> dict[str, Choices]:
        runs = {name: self.preset.settings | own | VALIDATION for name, own in PARTS.items()}
        return runs if self.preset.parts else {}

    def validation_runs(self) -> list[Choices]:
        tuning = [run for method in self.preset.methods for run in self.candidates(method)]
        return [*tuning, *self.parts().values()]

    def test_runs(self) -> list[Choices]:
        preset, memory = self.preset, self.preset.memory
        groups = [self.tests(method, orders, {}) for method, orders in preset.methods.items()]
        groups += [self.tests("lgrp", preset.ablations, change) for change in ABLATIONS.values()]
        for method in memory.methods:
            groups += [self.tests(method, memory.orders, {"memory_size": n}) for n in memory.sizes]
        return list({name_of(run): run for group in groups for run in group}.values())
