"""TACRED (Zhang et al. 2017), from the user's licensed copy: 40 relations."""

from pathlib import Path
from typing import Any

from lgrp.data.benchmark import Benchmark, in_learning_order, reading, shuffled
from lgrp.data.instance import Instance, Relation
from lgrp.files import read_json

# In this numbering, the protocol's shuffle gives the five task orders published with RP-CRE
# (Cui et al. 2021). They leave out no_relation and per:country_of_death.
LABELS = """
    org:founded_by per:employee_of org:alternate_names per:cities_of_residence per:children
    per:title per:siblings per:religion per:age org:website per:stateorprovinces_of_residence
    org:member_of org:top_members/employees per:countries_of_residence org:city_of_headquarters
    org:members org:country_of_headquarters per:spouse org:stateorprovince_of_headquarters
    org:number_of_employees/members org:parents org:subsidiaries per:origin
    org:political/religious_affiliation per:other_family per:stateorprovince_of_birth
    org:dissolved per:date_of_death org:shareholders per:alternate_names per:parents
    per:schools_attended per:cause_of_death per:city_of_death per:stateorprovince_of_death
    org:founded per:country_of_birth per:date_of_birth per:city_of_birth per:charges
""".split()  # noqa: SIM905

FILES = ("train.json", "dev.json", "test.json")
REMEDY = (
    "TACRED is licensed by the LDC (LDC2018T24) and can't be downloaded for you. "
    f"Set data_dir to the folder that holds your {', '.join(FILES)}."
)
MAX_TRAIN = 320
MAX_TEST = 41  # the papers say 40; their code takes 41
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
WORDS = {
    "per:": "person ",
    "org:": "organization ",
    "stateorprovince": "state or province",
    "/": " or ",
    "_": " ",
}


def load(folder: Path, order: int) -> Benchmark:
    sentences: dict[str, list[Instance]] = {label: [] for label in LABELS}
    for file in (folder / name for name in FILES):
        with reading(file, REMEDY):
            for number, row in enumerate(read_json(file)):
                if row["relation"] in sentences:
                    sentences[row["relation"]].append(_instance(row, f"{file.stem}-{number}"))
    benchmark = Benchmark(published_tasks=10)
    for label in in_learning_order(LABELS, order):
        rows = shuffled(sentences[label], order)
        test = min(len(rows) // 5, MAX_TEST)
        benchmark.add(Relation(label, _name(label)), rows[test:][:MAX_TRAIN], [], rows[:test])
    return benchmark


def _instance(row: dict[str, Any], id: str) -> Instance:
    tokens = [BRACKETS.get(token, token) for token in row["token"]]
    head, tail = (range(row[f"{key}_start"], row[f"{key}_end"] + 1) for key in ("subj", "obj"))
    return Instance.from_tokens(tokens, head, tail, row["relation"], id)


def _name(label: str) -> str:
    for short, words in WORDS.items():
        label = label.replace(short, words)
    return label
