import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
import yaml

from lgrp.config import DEMO_DIR
from lgrp.evaluation.record import RUNS
from reproduce.page import build
from reproduce.plan import PRESETS, Choices, Plan, read_presets, with_defaults


def sweep(runs: list[Choices], data_dir: str, options: list[str]) -> bool:
    if not runs:
        return True
    grid = [with_defaults(run | {"data_dir": data_dir}) for run in runs]
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "grid.yaml")
        file.write_text(yaml.safe_dump(grid, sort_keys=False))
        return not subprocess.run(
            [sys.executable, "-m", "lgrp", "sweep", file, *options]
        ).returncode


def main(
    names: Annotated[list[str] | None, typer.Argument(help="[none: only the page]")] = None,
    data_dir: str = DEMO_DIR,
    again: Annotated[bool, typer.Option(help="Also rerun what other code or data gave.")] = False,
    presets: Path = PRESETS,
    ray: str | None = None,
    threads: int = 1,
) -> None:
    """Run what the presets still lack, and build docs/results.md."""
    plans = {name: Plan(name, preset, RUNS) for name, preset in read_presets(presets).items()}
    if unknown := set(names or ()) - plans.keys():
        raise typer.BadParameter(f"no preset {min(unknown)!r}. Use: {', '.join(plans)}.")
    options, done = ["--threads", str(threads), *(["--ray", ray] if ray else [])], True
    for plan in map(plans.__getitem__, names or ()):
        for runs in (plan.validation_runs, plan.test_runs):  # the second depend on the first
            missing = [run for run in runs() if again or not plan.record(run)]
            done &= sweep(missing, data_dir, options)
    build(list(plans.values())).save(Path("docs"))
    print("Wrote docs/results.md" + ("" if done else ", without the runs that failed."))
    raise typer.Exit(0 if done else 1)


if __name__ == "__main__":
    typer.run(main)
