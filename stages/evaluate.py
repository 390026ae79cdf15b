from dataclasses import asdict

from lgrp.data.instance import read_instances
from lgrp.evaluation.scores import predict, score
from lgrp.files import read_json, staged, write_json, write_lines
from lgrp.methods.base import PHASES
from stages.common import CHECKPOINTS, SCORES, TASKS, load_settings, run, working, write_log
from stages.phase import open_checkpoint

AT_ONCE = 16384  # sentences whose features are held in memory


def main(task: str) -> None:
    """Score the model after TASK on every relation seen so far."""
    settings = load_settings("evaluate").evaluate
    split, method = settings.split, open_checkpoint(CHECKPOINTS / task / PHASES[-1], settings.int8)
    labels = [relation.label for relation in method.relations]
    seen = set(labels)
    rows = [row for row in read_instances(TASKS / f"{split}.jsonl") if row.relation in seen]
    predictions = []
    with working() as work:
        for start in range(0, len(rows), AT_ONCE):
            part = rows[start : start + AT_ONCE]
            predictions += predict(method.scores(part).cpu().numpy(), part, labels)
    tasks = read_json(TASKS / "plan.json")["tasks"][: int(task.removeprefix("t"))]
    scores = score(predictions, [list(relations) for relations in tasks])
    with staged(SCORES / task) as draft:
        write_json(draft / "scores.json", scores)
        write_lines(draft / "predictions.jsonl", map(asdict, predictions))
    print(f"After {task}: {scores['accuracy']:.1f}% of {len(rows)} {split} sentences")
    write_log(f"evaluate@{task}", work | {"hardware": str(method.encoder.hardware)})


if __name__ == "__main__":
    run(main)
