"""What the two ways of running experiments have in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from secrets import token_hex

from lgrp.sweep.grid import Experiment


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    succeeded: bool  # if so, its record is in metrics/runs
    log: str


# Gives each experiment's outcome as it ends, and says through the callback what is going on.
Runner = Callable[[list[Experiment], Callable[[str], None]], Iterator[Outcome]]


def experiment_name(experiment: Experiment) -> str:
    """New for each attempt: DVC refuses a name that it has."""
    return f"sweep-{experiment.key}-{token_hex(2)}"
