"""TACRED (Zhang et al. 2017), from the user's licensed copy: 40 relations."""

from dataclasses import replace
from pathlib import Path

from lgrp.data.benchmark import Benchmark, in_learning_order, reading, shuffled
from lgrp.data.instance import Instance, Relation, by_relation
from lgrp.data.labels import words_of
from lgrp.data.reading import read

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

SYMMETRIC = (":siblings", ":spouse", ":other_family", ":alternate_names")
FILES = ("train.json", "dev.json", "test.json")
REMEDY = (
    "TACRED is licensed by the LDC (LDC2018T24) and can't be downloaded for you. "
    f"Set data_dir to the folder that holds your {', '.join(FILES)}."
)
MAX_TRAIN = 320
MAX_TEST = 41  # the papers say 40; their code takes 41


def load(folder: Path, order: int) -> Benchmark:
    pooled: list[Instance] = []
    for file in (folder / name for name in FILES):
        with reading(file, REMEDY):
            rows = enumerate(read(file, "tacred", labelled=True))
            pooled += [replace(row, id=row.id or f"{file.stem}-{n}") for n, row in rows]
    sentences = by_relation(pooled)
    benchmark = Benchmark(published_tasks=10)
    for label in in_learning_order(LABELS, order):
        shuffle = shuffled(sentences.get(label, []), order)
        test = min(len(shuffle) // 5, MAX_TEST)
        relation = Relation(label, words_of(label), symmetric=label.endswith(SYMMETRIC))
        benchmark.add(relation, shuffle[test:][:MAX_TRAIN], [], shuffle[:test])
    return benchmark
