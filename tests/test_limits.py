"""Input past a limit is refused quickly, and users' text stays text."""

import csv
import io
import json
import resource
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
from helpers import DEMO, QUICK
from test_formats import doccano, label_studio, line, prodigy
from typer.testing import CliRunner

from lgrp import Extractor, UserError, read
from lgrp.cli import app
from lgrp.data import limits
from lgrp.evaluation.tables import Table
from lgrp.files import write_lines

AWKWARD = ["../x", "=1+1", "$a_b$", "[red]", "\x1b[2Jgone", "a|b <i>\\par{"]


def sparse(path, start):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(20 * limits.MAX_FILE_BYTES)


def packed(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("all.jsonl", b'{"text": "' + b"a" * 2 * limits.MAX_LINE)


def many_regions():
    task = label_studio()
    task["annotations"][0]["result"] *= 2000
    return task


TOO_MUCH = {
    "a table": (lambda path: sparse(path, b"text,head,tail\n"), "500,000,000 bytes"),
    "an array": (lambda path: sparse(path, b"[{"), "500,000,000 bytes"),
    "an indented array": (lambda path: sparse(path, b"[\n{"), "500,000,000 bytes"),
    "a line": (lambda path: sparse(path, b'{"text": "'), "line 1: more than 10,000,000"),
    "a packed line": (packed, "line 1: more than 10,000,000"),
    "nesting": ('{"text": ' + "[" * 500_000, "nested too deeply"),
    "a text": (json.dumps(line(text="a " * 600_000)), "at most 1000000 characters"),
    "a marked text": ("<e1>a</e1> <e2>b</e2>" + " a" * 600_000, "1,000,000 characters"),
    "a label": (json.dumps(line(relation="a" * 1001)), "1,000 characters in a label"),
    "entities": (json.dumps({"text": "a " * 400_000, "entities": ["a"] * 10**6}), "at most 2000"),
    "doccano's": (json.dumps(doccano(entities=doccano()["entities"] * 2000)), "at most 2000"),
    "Prodigy's": (json.dumps(prodigy(spans=prodigy()["spans"] * 2000)), "at most 2000"),
    "Label Studio's": (json.dumps([many_regions()]), "2,000 entities"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit_under_a_cap_on_memory_and_processor_time(tmp_path, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    content, message = TOO_MUCH[name]
    content(tmp_path / "data") if callable(content) else (tmp_path / "data").write_text(content)
    command = [sys.executable, "-m", "lgrp", "convert", tmp_path / "data"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2, done.stderr[-500:]
    assert message in done.stderr


def test_within_the_limits_a_long_cell_and_a_file_on_one_line_are_read(tmp_path):
    text = "Ada Byron founded Acme" + " ." * 200_000
    (tmp_path / "table").write_text(f"text,head,tail\n{text},Acme,Ada Byron")
    (tmp_path / "array").write_text(json.dumps([line(text=text, head=[18, 22], tail=[0, 9])] * 30))
    assert [len(read(tmp_path / name)) for name in ("table", "array")] == [1, 30]


def test_too_many_relations_are_refused_before_training(tiny_source):
    rows = [replace(DEMO.train[0], relation=f"r{n}") for n in range(limits.MAX_RELATIONS + 1)]
    with pytest.raises(UserError, match="more than 2,000 relations"):
        Extractor(tiny_source).learn(rows)


def test_labels_stay_text_on_the_terminal_and_out_of_file_names(tiny_source, tmp_path):
    rows = [replace(row, relation=AWKWARD[n % 6]) for n, row in enumerate(DEMO.train[:24])]
    write_lines(data := tmp_path / "data.jsonl", (row.as_line() for row in rows))
    model = Extractor(tiny_source, **QUICK)
    printed = [str(model.learn(read(data)))]
    model.save(folder := tmp_path / "model")
    printed.append((folder / "README.md").read_text())
    for command in (["info", folder], ["evaluate", folder, data]):
        printed.append(CliRunner().invoke(app, [*map(str, command)]).stdout)
    for text in printed:
        assert all(label.replace("\x1b", "\\u001b") in text for label in AWKWARD)
        assert "\x1b" not in text
    assert Extractor.load(folder).relations == AWKWARD
    assert not [path for path in tmp_path.rglob("*") if path.name in ("x", *AWKWARD)]


def test_cells_stay_text_in_csv_latex_and_markdown():
    table = Table(["@name", "gain"], [[label, -1.25] for label in AWKWARD[:4]] + [["a|b", "+2.0"]])
    assert list(csv.reader(io.StringIO(table.csv()))) == [
        ["'@name", "gain"],
        *([cell, "-1.2"] for cell in ("../x", "'=1+1", "$a_b$", "[red]")),
        ["a|b", "+2.0"],
    ]
    assert r"\$a\_b\$" in table.latex()
    assert "\n {}[red]" in table.latex()
    assert table.markdown().splitlines()[-3:] == [
        r"| \$a\_b\$ | -1.2 |",
        r"| \[red] | -1.2 |",
        r"| a\|b | +2.0 |",
    ]
