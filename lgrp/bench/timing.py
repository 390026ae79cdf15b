"""Timing one job, in the process that holds its model."""

import os
import time
from collections.abc import Callable
from typing import Any, Protocol

import torch

from lgrp.data.instance import Instance

# Given sentences and a number of passes over them, a job gets ready, and returns the part to time.
# That returns how much it did.
Job = Callable[[list[Instance], int], Callable[[], int]]


class Side(Protocol):
    def job(self, name: str) -> Job: ...


_sides: list[Side] = []  # this process's one


def open_side(kind: Callable[..., Side], *arguments: Any) -> None:
    os.dup2(2, 1)  # what libraries print must not reach the report
    _sides.append(kind(*arguments))


def time_job(name: str, sentences: list[Instance], passes: int) -> tuple[int, float]:
    """The amount done, and the seconds that it took."""
    run = _sides[0].job(name)(sentences, passes)
    _wait_for_gpu()
    start = time.perf_counter()
    amount = run()
    _wait_for_gpu()
    return amount, time.perf_counter() - start


def _wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
