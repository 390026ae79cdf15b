"""A phase as a process: open the checkpoint before it, run it, save the checkpoint after it."""

from lgrp import checkpoint
from lgrp.data.instance import Task
from lgrp.methods.base import PHASES, Method
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import avoid_page_faults
from stages.common import CHECKPOINTS, PRETRAINED, TASKS, load_settings, write_log


def open_checkpoint(task: str, phase: str) -> Method:
    avoid_page_faults()
    return checkpoint.load(CHECKPOINTS / task / phase, Encoder(PRETRAINED))


def run_phase(phase: str, task_name: str) -> None:
    settings, task = load_settings(phase), Task.load(TASKS / task_name)
    place = PHASES.index(phase)
    # The first phase starts from the last phase of the task before.
    method = open_checkpoint(task_name if place else f"t{task.number - 1}", PHASES[place - 1])
    log = method.run_phase(phase, task, settings)
    checkpoint.save(method, CHECKPOINTS / task_name / phase)
    write_log(f"{phase}@{task_name}", {"hardware": str(method.encoder.hardware)} | log)
