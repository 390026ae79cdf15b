from pathlib import Path
from textwrap import fill

from platformdirs import user_cache_path

from lgrp.config import DEMO_DIR
from lgrp.data import custom, demo, fewrel, tacred
from lgrp.data.instance import by_relation, write_instances
from lgrp.files import digest, staged, write_json
from lgrp.terminal import printable
from stages.common import TASKS, load_settings, run, write_log

LOADERS = {"demo": demo.load, "fewrel": fewrel.load, "tacred": tacred.load, "custom": custom.load}


def main() -> None:
    """Cut the dataset into tasks and print the plan."""
    settings = load_settings("split")
    folder = Path(settings.data_dir)
    if settings.dataset == "fewrel" and settings.data_dir == DEMO_DIR:
        folder = fewrel.download(user_cache_path("lgrp") / "fewrel")
    data = LOADERS[settings.dataset](folder, settings.order)
    if limit := settings.split.sentences:
        data.train = [row for rows in by_relation(data.train).values() for row in rows[:limit]]
    tasks = data.tasks(len(settings.tasks.names))

    print(f"{settings.dataset}, order {settings.order}: {len(data.relations)} relations")
    if data.published_tasks not in (None, len(tasks)):
        print(f"Note: the protocol has {data.published_tasks} tasks, and this run {len(tasks)}.")
    sentences = {"train": len(data.train)}
    with staged(TASKS) as draft:
        for name, task in zip(settings.tasks.names, tasks, strict=True):
            task.save(draft / name)
            relations = ", ".join(relation.name for relation in task.relations)
            line = f"{name:>4}  {len(task.instances)} training sentences: {relations}"
            print(fill(printable(line), width=100, subsequent_indent=" " * 6))
        for split, rows in (("validation", data.validation), ("test", data.test)):
            write_instances(draft / f"{split}.jsonl", rows)
            repeats = data.also_in_training(rows)
            sentences |= {split: len(rows), f"{split}_also_in_training": repeats}
            print(f"{len(rows)} {split} rows, of which {repeats} also occur in training")
        tuned_on = [n for n, row in enumerate(data.test) if row in data.tuned_on]
        write_json(draft / "test_rows_tuned_on.json", tuned_on)
        # A relation that comes again is scored with the task that brought it.
        first = {r.label: task for task in reversed(tasks) for r in task.relations}
        plan = {
            "tasks": [{r.label: r.name for r in t.relations if first[r.label] is t} for t in tasks],
            "published_tasks": data.published_tasks,
            "sentences": sentences,
        }
        write_json(draft / "plan.json", plan)
    write_log("split", {"data": digest(Path(settings.data_dir))})


if __name__ == "__main__":
    run(main)
