"""The project in the working folder, as an experiment that runs in a copy of it will find it."""

import os
import subprocess
import sys
from pathlib import Path

from lgrp.errors import UserError
from lgrp.evaluation.record import SOURCE


def git(*arguments: str | Path, given: bytes | None = None) -> bytes:
    done = subprocess.run(["git", *arguments], input=given, capture_output=True)
    if done.returncode:
        raise UserError(f"git {arguments[0]} failed: {done.stderr.decode().strip()}")
    return done.stdout


def check_project() -> None:
    if not Path("dvc.yaml").exists():
        raise UserError("There is no dvc.yaml here. Run the sweep in the project's folder.")
    git("log", "-1")  # an experiment starts from a commit
    _check_added(*SOURCE)


def as_seen_from_a_copy(name: str) -> str:
    """A copy has only what git tracks, so any other folder is named by its full path."""
    path = Path(name)
    if path.is_absolute() or not path.exists():
        return name
    if path.resolve().is_relative_to(Path.cwd()) and git("ls-files", "--", path):
        _check_added(name)
        return name
    return os.path.abspath(path)  # noqa: PTH100  # not resolved: a record keeps the folder's name


def _check_added(*folders: str) -> None:
    if new := git("ls-files", "--others", "--exclude-standard", "--", *folders).decode().strip():
        raise UserError(
            f"Experiments run in a copy, which would lack these. `git add` them:\n{new}"
        )


def environment(threads: int) -> dict[str, str]:
    """For DVC, whose stages call `python`. The number of threads changes the last bits."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {"PATH": path, "OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
