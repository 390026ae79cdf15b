"""A phase as a process: open the checkpoint before it, run it, save the checkpoint after it."""

from pathlib import Path

from lgrp import checkpoint
from lgrp.data.instance import Task
from lgrp.methods.base import PHASES, Method
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware, avoid_page_faults
from lgrp.model.label_trace import LabelTrace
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
    trace = LabelTrace(method.encoder, task) if (task.number, place) == (1, 0) else None
    if trace:
        method.after_epoch = trace.after_epoch
    with working() as work:
        log = method.run_phase(phase, task, settings)
    checkpoint.save(method, CHECKPOINTS / task_name / phase, after=before)
    if trace:
        trace.save(CHECKPOINTS / task_name / phase)
    write_log(f"{phase}@{task_name}", work | {"hardware": str(method.encoder.hardware)} | log)
