"""What reading in int8 costs in accuracy. Run after the pipeline, on its result.

python -m benchmarks.int8_accuracy --record metrics/benchmarks/NAME.json

The run's own answers after its last task, beside the same model's without int8.
"""

from pathlib import Path
from statistics import fmean

import typer

from lgrp.data.instance import read_instances
from lgrp.errors import UserError
from lgrp.evaluation.record import RECORD
from lgrp.evaluation.scores import predict, score
from lgrp.evaluation.summary import rounded
from lgrp.files import read_json, read_lines, write_json
from lgrp.methods.base import PHASES
from stages.common import CHECKPOINTS, SCORES, TASKS
from stages.phase import open_checkpoint


def main(record: Path | None = None) -> None:
    run = read_json(RECORD)
    if "int8" not in run["hardware"] or not run["params"]["evaluate"]["int8"]:
        raise UserError("This run was not scored in int8.")
    last = run["params"]["tasks"]["last"]
    method = open_checkpoint(CHECKPOINTS / last / PHASES[-1], int8=False)
    rows = read_instances(TASKS / f"{run['split']}.jsonl")
    labels = [relation.label for relation in method.relations]
    without = predict(method.scores(rows).cpu().numpy(), rows, labels)
    pairs = zip(read_lines(SCORES / last / "predictions.jsonl"), without, strict=True)
    results = {key: run[key] for key in ("name", "split", "commit")} | {
        "sentences": len(rows),
        "accuracy": {
            run["hardware"]: run["summary"]["final_accuracy"],
            str(method.encoder.hardware): score(without, [labels])["accuracy"],
        },
        "same_answer": 100 * fmean(line["predicted"] == other.predicted for line, other in pairs),
    }
    print(rounded(results))
    if record:
        write_json(record, results)


if __name__ == "__main__":
    typer.run(main)
