import subprocess

from lgrp.evaluation import tables
from lgrp.evaluation.plots import save_plots
from lgrp.evaluation.record import RECORD, SOURCE, make_record, public_params, source_digest
from lgrp.evaluation.summary import rounded
from lgrp.files import read_json, staged, write_json
from stages.common import ANALYSIS, LOGS, PLOTS, SCORES, SUMMARY, TABLES, TASKS, load_settings, run

PER_TASK = ("train", "select_memory", "build_prototypes", "replay", "distill", "evaluate")


def main() -> None:
    """Gather every task's scores into the summary, the run's record, the plots and the tables."""
    settings = load_settings("report")
    tasks = settings.tasks.names
    stages = ["split", "prepare_encoder", *(f"{s}@{task}" for task in tasks for s in PER_TASK)]
    record = make_record(
        params=public_params(settings),
        plan=read_json(TASKS / "plan.json"),
        after_tasks=[read_json(SCORES / task / "scores.json") for task in tasks],
        stages={stage: read_json(LOGS / f"{stage}.json") for stage in stages},
        analysis=read_json(ANALYSIS / "analysis.json"),
        commit=commit(),
        code=source_digest(),
    )
    write_json(SUMMARY, rounded(record["summary"]))
    write_json(RECORD, record)
    curve = enumerate(record["summary"]["accuracy"].values(), 1)
    with staged(PLOTS) as draft:
        write_json(draft / "accuracy.json", [{"task": k, "accuracy": value} for k, value in curve])
        save_plots(record, draft)
    with staged(TABLES) as draft:
        tables.by_task(record).save(draft, "accuracy")
        tables.by_similarity([record]).save(draft, "similarity")
        tables.most_confused(record).save(draft, "confusions")


def commit() -> str | None:
    """HEAD, marked if the code differs from it; None before the first commit."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()

    head = git("rev-parse", "--verify", "--quiet", "HEAD")
    edited = git("status", "--porcelain", "--", "dvc.yaml", *SOURCE)
    return f"{head}-dirty" if head and edited else head or None


if __name__ == "__main__":
    run(main)
