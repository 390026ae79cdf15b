"""A model as an MLflow model that only predicts. It is code and safetensors, never a pickle."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when mlflow is imported

import mlflow.pyfunc

from lgrp.errors import UserError
from lgrp.extractor import Extractor
from lgrp.files import is_vacant, staged

PACKAGE = Path(__file__).parent
NEEDS = """charset-normalizer filelock mlflow pydantic pyyaml safetensors tabulate threadpoolctl
    tokenizers torch tqdm transformers"""


def drop_training_text(extractor: Extractor) -> None:
    model = extractor.contents
    if model.method.drop_wording():
        extractor.calibrate(model.check)
    model.method.drop_memory()
    model.check = []


def export_model(model: Path, folder: Path) -> None:
    if not is_vacant(folder):
        raise UserError(f"{folder} exists. Export to a new or empty folder.")
    extractor = Extractor.load(model, "cpu")
    drop_training_text(extractor)
    # Without a local suffix such as +cpu, which an index wouldn't find.
    pins = [f"{n}=={version(n).partition('+')[0]}" for n in NEEDS.split()]
    with TemporaryDirectory() as scratch, staged(folder.resolve()) as draft:
        extractor.save(Path(scratch, "model"))
        mlflow.pyfunc.save_model(
            draft,
            # A copy, since MLflow notes the path, and the real one may hold the user's name.
            python_model=shutil.copy(PACKAGE / "served.py", scratch),
            signature=False,
            artifacts={"model": str(Path(scratch, "model"))},
            code_paths=[str(PACKAGE)],
            pip_requirements=pins,
        )
