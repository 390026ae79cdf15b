"""A phase as a process: open the checkpoint before it, run it, save the checkpoint after it."""

from pathlib import Path

from lgrp import checkpoint
from lgrp.data.instance import Task
from lgrp.methods.base import PHASES, Method
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware, avoid_page_faults
from stages.common import CHECKPOINTS, PRETRAINED, TASKS, load_settings, working, write_log


def open_checkpoint(folder: Path, int8: bool = True) -> Method:
    avoid_page_faults()
    return checkpoint.load(folder, Encoder(PRETRAINED, Hardware.detect(int8=int8)))


def run_phase(phase: str, task_name: str) -> None:
    settings, task = load_settings(phase), Task.load(TASKS / task_name)
    place = PHASES.index(phase)
    # The first phase starts from the last phase of the task before.
    before = CHECKPOINTS / (task_name if place else f"t{task.number - 1}") / PHASES[place - 1]
    method = open_checkpoint(before)
    with working() as work:
        log = method.run_phase(phase, task, settings)
    checkpoint.save(method, CHECKPOINTS / task_name / phase, after=before)
    write_log(f"{phase}@{task_name}", work | {"hardware": str(method.encoder.hardware)} | log)
