"""A new project: the package's source beside the files of the experiment, in a git repository."""

import shutil
import subprocess
import tomllib
from pathlib import Path

from lgrp.errors import UserError
from lgrp.files import is_vacant

PACKAGE = Path(__file__).parent
README = """# A study of continual relation extraction

Made by `lgrp init`. Work in the environment in which lgrp is installed.

```sh
dvc repro                      # learn the bundled corpus, with the settings in params.yaml
dvc exp run -S memory_size=5   # change one
lgrp sweep examples/grid.yaml  # run a grid
lgrp ui                        # compare the runs in MLflow
```

The stages run the copy of the source in `lgrp/`, so a method that you add to `lgrp/methods` is
yours to commit. `python -m lgrp` is the `lgrp` command on that copy. The manual is in `docs/`.
"""


def _files() -> dict[str, Path]:
    """By their place in a project. pyproject.toml has the one list of them, for the wheel."""
    if (packed := PACKAGE.with_name("lgrp_project")).exists():
        return {file.name: file for file in packed.iterdir()}
    if not (listing := PACKAGE.with_name("pyproject.toml")).exists():
        raise UserError("This is a project's copy of lgrp. Use the installed `lgrp init`.")
    wheel = tomllib.loads(listing.read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    return {name: listing.parent / name for name in wheel["force-include"]}


def create_project(folder: Path) -> bool:
    """Returns whether git made the first commit, for which it needs the user's name."""
    if not is_vacant(folder):
        raise UserError(f"{folder} exists. Choose a new or empty folder.")
    for name, source in (_files() | {"lgrp": PACKAGE}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, folder / name)
    (folder / "README.md").write_text(README)

    def git(*arguments: str) -> bool:
        return not subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode

    return git("init") and git("add", "--all") and git("commit", "--message", "Start the study")
