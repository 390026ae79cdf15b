"""The `lgrp` command. Data goes to standard output; progress and notes go to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lgrp import card, manifest
from lgrp.config import THRESHOLD
from lgrp.data.instance import MAX_DISTANCE
from lgrp.data.labels import read_descriptions
from lgrp.data.reading import READERS, read, stream
from lgrp.errors import UserError
from lgrp.evaluation.summary import rounded
from lgrp.terminal import printable, table

if TYPE_CHECKING:
    from lgrp.extractor import Extractor

app = typer.Typer(
    help="Teach a model relations a few at a time, and name them in new text.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Model = Annotated[Path, Argument(help="The model's folder.")]
File = Annotated[str, Argument(help="A file or folder of pairs, or - for standard input.")]
Format = Annotated[str | None, Option(help=f"Only if not recognised: {', '.join(READERS)}.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Int8 = Annotated[bool, Option(help="Read sentences in int8, where the CPU has it.")]
Threshold = Annotated[
    float, Option(min=0, max=1, help="Answer null under this score; 0 never does.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def learn(
    model: Model,
    files: Annotated[list[str], Argument(help="Files or folders of labelled pairs.")],
    encoder: Annotated[
        str | None, Option(help="A hub name or a folder. [bert-base-uncased]")
    ] = None,
    method: Annotated[str | None, Option(help="[lgrp]")] = None,
    memory_size: Annotated[int | None, Option(help="Stored sentences per relation. [100]")] = None,
    seed: Annotated[int | None, Option(help="[0]")] = None,
    epochs: Annotated[int | None, Option(help="[by the amount of data]")] = None,
    frozen_layers: Annotated[int | None, Option(help="Lowest layers left untrained. [0]")] = None,
    negative: Annotated[list[str] | None, Option(help="Another label for no relation.")] = None,
    relations: Annotated[Path | None, Option(help="YAML or JSON: names, descriptions.")] = None,
    format: Format = None,
    device: Device = "auto",
    int8: Int8 = True,
) -> None:
    """Teach MODEL the relations in FILES; create it if it is new."""
    instances = [pair for file in files for pair in read(file, format, labelled=True)]
    descriptions = read_descriptions(relations) if relations else None
    options = {"encoder": encoder, "method": method, "memory_size": memory_size, "seed": seed}
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    if frozen_layers is not None:
        given["prepare_encoder"] = {"frozen_layers": frozen_layers}
    with manifest.changing(model):
        if manifest.exists(model):
            extractor = _load(model, device, int8)
            extractor.change_settings(**given)
        else:
            extractor = _extractor_class()(device=device, int8=int8, **given)
        print(f"Learning from {len(instances)} examples...", file=sys.stderr)
        lesson = extractor.learn(
            instances, descriptions=descriptions, negatives=negative or (), epochs=epochs
        )
        extractor.save(model)
    print(lesson)


@app.command()
def predict(
    model: Model,
    file: File = "-",
    threshold: Threshold = THRESHOLD,
    top_k: Annotated[int, Option(min=0, help="Also list the K likeliest relations.")] = 0,
    explain: Annotated[bool, Option("--explain", help="Add the nearest stored sentences.")] = False,
    max_distance: Annotated[
        int, Option(min=0, help="Characters between paired entities.")
    ] = MAX_DISTANCE,
    format: Format = None,
    device: Device = "auto",
    int8: Int8 = True,
) -> None:
    """Print a JSON line for each pair in FILE, with its relation (null for none) and score."""
    manifest.read(model)
    pairs = stream(file, format, max_distance=max_distance)
    first = list(filter(None, [next(pairs, None)]))  # a wrong file fails before the model loads
    predictions = _load(model, device, int8).predict_all(
        chain(first, pairs), threshold=threshold, top_k=top_k, explain=explain
    )
    _print_lines(prediction.as_line() for prediction in predictions)


@app.command()
def evaluate(
    model: Model,
    file: File,
    as_json: Json = False,
    threshold: Threshold = THRESHOLD,
    format: Format = None,
    device: Device = "auto",
    int8: Int8 = True,
) -> None:
    """Score MODEL on the labelled pairs in FILE, in percent."""
    instances = read(file, format, labelled=True)
    scores = _load(model, device, int8).evaluate(instances, threshold)
    if as_json:
        return _print_lines([scores])
    print(f"Accuracy {scores['accuracy']:.1f}, macro F1 {scores['macro_f1']:.1f}\n")
    rows = [[label, *values.values()] for label, values in scores["relations"].items()]
    print(table(rows, ["relation", "precision", "recall", "F1", "examples"]))
    if confusions := [list(confusion.values()) for confusion in scores["confusions"]]:
        print(f"\n{table(confusions, ['relation', 'taken for', 'times'])}")
    if scores["unknown"]:
        print(f"\nNot learned, so never right: {printable(', '.join(scores['unknown']))}")


@app.command()
def info(model: Model, as_json: Json = False) -> None:
    """Show MODEL's relations, its stored sentences, and what it learned when."""
    about = manifest.read(model)
    if as_json:
        return _print_lines([about])
    print(card.summary(about))


@app.command()
def convert(file: File, format: Format = None) -> None:
    """Print the pairs in FILE, of any supported format, as instance lines."""
    _print_lines(pair.as_line() for pair in stream(file, format))


@app.command()
def forget(model: Model, relation: str, device: Device = "auto") -> None:
    """Remove RELATION and its stored sentences from MODEL."""
    manifest.read(model)
    with manifest.changing(model):
        extractor = _load(model, device)
        extractor.forget(relation)
        extractor.save(model)
    print(
        f"Forgot {printable(relation)}; {len(extractor.relations)} relations remain.",
        file=sys.stderr,
    )


@app.command()
def export(model: Model, folder: Annotated[Path, Argument(help="A new folder.")]) -> None:
    """Write MODEL to FOLDER as an MLflow model for prediction, without its training sentences."""
    from lgrp.export import export_model

    export_model(model, folder)
    print(f"Serve it with: mlflow models serve --env-manager local -m {folder}", file=sys.stderr)


@app.command()
def init(folder: Annotated[Path, Argument(help="A new folder.")]) -> None:
    """Make FOLDER a project for experiments, in which `dvc repro` runs."""
    from lgrp.new_project import create_project

    commit = "" if create_project(folder) else " `git commit` its files, and"
    print(f"Made {folder}. Go there,{commit} run `dvc repro`.", file=sys.stderr)


@app.command()
def ui(port: int = 5000) -> None:
    """Show this project's runs in MLflow, to this machine only."""
    if not Path("mlflow.db").exists():
        raise UserError("There is no mlflow.db here. Run `dvc repro` in a project first.")
    # Without MLflow's job workers, eight processes that nothing here uses.
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    options = f"--backend-store-uri sqlite:///mlflow.db --host 127.0.0.1 --port {port} --workers 1"
    command = [sys.executable, "-m", "mlflow", "server", *options.split()]
    os.execve(sys.executable, command, os.environ | quiet)


@app.command()
def sweep(
    grid: Annotated[Path, Argument(help="YAML: a value, or a list of them, for each setting.")],
    ray: Annotated[str | None, Option(help="A Ray cluster's address. [this machine]")] = None,
    threads: Annotated[int, Option(min=1, help="CPU threads for each experiment.")] = 1,
    jobs: Annotated[int | None, Option(min=1, help="At once, on this machine. [what fits]")] = None,
) -> None:
    """Run the experiments of GRID that aren't finished, and print a table of them all."""
    from lgrp.sweep.grid import read_grid
    from lgrp.sweep.outcome import Runner
    from lgrp.sweep.project import check_project
    from lgrp.sweep.run import describe_failure, finished, run_missing
    from lgrp.sweep.table import results_table

    check_project()
    experiments = read_grid(grid)
    runner: Runner
    if ray:
        from lgrp.sweep.cluster import run_on_ray

        if jobs:
            raise UserError("--jobs is for this machine. On Ray, the cluster's slots decide.")
        runner = partial(run_on_ray, address=ray, threads=threads)
    else:
        from lgrp.sweep.local import run_locally

        runner = partial(run_locally, threads=threads, jobs=jobs)
    failures = run_missing(experiments, runner)
    for failure in failures:
        print(describe_failure(failure), file=sys.stderr)
    print(results_table(experiments, finished()))
    raise typer.Exit(1 if failures else 0)


@app.command()
def bench(
    fewrel_dir: Annotated[Path | None, Argument(help="[random words at FewRel's lengths]")] = None,
    encoder: Annotated[str, Option(help="A hub name or a folder.")] = "bert-base-uncased",
    repeats: Annotated[int, Option(min=1, max=15)] = 3,
    seconds: Annotated[float, Option(min=0, help="About how long a fast side is timed.")] = 5,
    as_json: Json = False,
    device: Device = "auto",
) -> None:
    """Time training and prediction beside transformers, ONNX Runtime and the hardware's limit."""
    from lgrp.bench.report import as_text
    from lgrp.bench.run import benchmark

    results = benchmark(encoder, fewrel_dir, repeats, seconds, device)
    print(json.dumps(rounded(results, 3), indent=1) if as_json else as_text(results))


def _extractor_class() -> "type[Extractor]":
    """Imported late: torch takes seconds, which `--help` and a wrong file shouldn't wait for."""
    from lgrp.extractor import Extractor
    from lgrp.model.hardware import avoid_page_faults

    avoid_page_faults()
    return Extractor


def _load(model: Path, device: str, int8: bool = True) -> "Extractor":
    manifest.read(model)
    return _extractor_class().load(model, device, int8)


def _print_lines(lines: Iterable[Any]) -> None:
    for line in lines:
        sys.stdout.buffer.write(printable(json.dumps(line, ensure_ascii=False)).encode() + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        app()
    except (UserError, OSError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
