"""A grid file as the experiments that it stands for."""

import hashlib
import json
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from lgrp.config import parse_settings
from lgrp.errors import UserError
from lgrp.evaluation.record import Record, flattened, public_params, run_name, source_digest
from lgrp.files import digest
from lgrp.sweep.project import as_seen_from_a_copy

REPEATS = ("order", "seed")  # a table pools the runs that differ only in these
MAX_EXPERIMENTS = 2000
EXAMPLE = "Give each setting a value or a list of them, as in `memory_size: [5, 10]`."


@dataclass(frozen=True)
class Experiment:
    choices: dict[str, Any]  # what the grid sets, by dotted key
    overrides: list[str]  # for `dvc exp run -S`
    params: dict[str, Any]  # every setting, as in a record
    key: str  # equal to its record's, and to no other's

    def __str__(self) -> str:
        return " ".join(f"{key}={shown(value)}" for key, value in self.choices.items())


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def key_of(record: Record) -> str:
    """A run is finished when a record has its settings, its source and its data."""
    identity = [record.get(name) for name in ("params", "code", "data")]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]


def read_grid(file: Path) -> list[Experiment]:
    """Every combination in the file's mapping, or in each of its mappings, over params.yaml."""
    grid, base, code = _load(file), _load(Path("params.yaml")), source_digest()
    path_of, data_of = cache(as_seen_from_a_copy), cache(digest)
    experiments: dict[str, Experiment] = {}
    for choices in _combinations(grid if isinstance(grid, list) else [grid], file):
        values, changes = deepcopy(base), dict(choices)
        for key in ("data_dir", "encoder"):
            if isinstance(given := changes.get(key, base.get(key)), str):
                changes[key] = path_of(given)
        if "tasks" in changes:
            changes["tasks"] = _schedule(changes["tasks"], base)
        for key, value in changes.items():
            _set(values, key, base["schedules"][value] if key == "tasks" else value)
        settings = parse_settings(values)
        if not Path(settings.data_dir).exists():
            raise UserError(f"data_dir: there is no {settings.data_dir}.")
        params = public_params(settings)
        key = key_of({"params": params, "code": code, "data": data_of(Path(settings.data_dir))})
        overrides = [_override(*change) for change in (changes | {"track.record": True}).items()]
        other = experiments.setdefault(
            run_name(params, None), Experiment(choices, overrides, params, key)
        )
        if other.key != key:
            raise UserError(
                f"{file}: two runs differ only in a folder, so would write the same record: "
                f"{other}. Sweep each folder on its own."
            )
    return list(experiments.values())


def _load(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not YAML: {error}") from error


def _combinations(grids: list[Any], file: Path) -> list[dict[str, Any]]:
    if not grids or not all(isinstance(grid, dict) and grid for grid in grids):
        raise UserError(f"{file} holds no grid. {EXAMPLE}")
    found: list[dict[str, Any]] = []
    for grid in grids:
        lists = {k: v if isinstance(v, list) else [v] for k, v in flattened(grid).items()}
        if empty := [key for key, values in lists.items() if not values]:
            raise UserError(f"{file}: {empty[0]} has no values. {EXAMPLE}")
        # Repeats vary fastest. They share the least, so lose the least by running side by side.
        keys = sorted(lists, key=lambda key: key in REPEATS)
        for values in product(*map(lists.__getitem__, keys)):
            found.append(dict(zip(keys, values, strict=True)))
            if len(found) > MAX_EXPERIMENTS:
                raise UserError(f"{file} has over {MAX_EXPERIMENTS} experiments. Split it.")
    return found


def _schedule(tasks: Any, base: dict[str, Any]) -> str:
    """The key in `schedules` for 10, k10 or ${schedules.k10}."""
    name = str(tasks).removeprefix("${schedules.").removesuffix("}")
    name, known = f"k{name}" if name.isdigit() else name, base.get("schedules", {})
    if name not in known:
        raise UserError(
            f"tasks: got {tasks!r}. Use one of {', '.join(known)}, or add it to `schedules`."
        )
    return name


def _set(values: dict[str, Any], key: str, value: Any) -> None:
    section, _, rest = key.partition(".")
    if rest and isinstance(values.get(section), dict):
        _set(values[section], rest, value)
    else:
        values[key] = value


def _override(key: str, value: Any) -> str:
    if key == "tasks":
        return f"tasks=${{schedules.{value}}}"
    return f"++{key}={json.dumps(value, ensure_ascii=False)}"
