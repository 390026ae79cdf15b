from datetime import date

from lgrp.config import Settings, public_name
from lgrp.data.cleaning import MAX_CHECK, either_way
from lgrp.data.instance import Task, by_relation, read_instances
from lgrp.extractor import Extractor
from lgrp.methods.base import PHASES
from lgrp.model_folder import STORED_SETTINGS, Contents
from stages.common import CHECKPOINTS, MODEL, TASKS, load_settings, run
from stages.phase import open_checkpoint


def main() -> None:
    """Write the last task's state as a model folder, calibrated on validation sentences."""
    settings = load_settings("package")
    stored = {name: getattr(settings, name) for name in STORED_SETTINGS}
    stored["encoder"] = public_name(settings.encoder)
    model = Contents(
        Settings(**stored), open_checkpoint(CHECKPOINTS / settings.tasks.last / PHASES[-1])
    )
    trained_on = set()
    for name in settings.tasks.names:
        rows = Task.load(TASKS / name).instances
        trained_on |= set(map(either_way, rows))
        counts = {label: len(group) for label, group in by_relation(rows).items()}
        model.history.append({"date": date.today().isoformat(), "learned": counts})
    unseen = (
        r for r in read_instances(TASKS / "validation.jsonl") if either_way(r) not in trained_on
    )
    extractor = Extractor.of(model)
    extractor.calibrate(
        [row for group in by_relation(unseen).values() for row in group[:MAX_CHECK]]
    )
    extractor.save(MODEL, overwrite=True)


if __name__ == "__main__":
    run(main)
