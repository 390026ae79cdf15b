import hashlib
import json
import random
import re
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from helpers import DEMO, ROOT

from lgrp.data import demo, fewrel, tacred
from lgrp.errors import UserError

# FewRel's relations in file order, and a digest of each published order (see `digest`).
FEWREL_IDS = """
    931 4552 140 1923 150 6 27 449 1435 175 1344 39 527 740 706 84 495 123 57 22 178 241 403 1411
    135 991 156 176 31 1877 102 1408 159 3373 1303 17 106 551 937 355 710 137 674 466 136 306 127
    400 974 1346 460 86 118 264 750 58 3450 105 276 101 407 1001 800 131 177 364 2094 361 641 59
    413 206 412 155 26 410 25 463 40 921
"""
PUBLISHED = {
    "fewrel": "22e5794a948ab17d 22b89be338445e78 14fe61628da803f1 "
    "9308a252df2aa180 cb6db53760383e84",
    "tacred": "4e2b04a8c45119a6 25d2681dbc344cb4 c337372bbf455188 "
    "b858fe0e6294e0fd 7139a01e3b80bf31",
}


def task_labels(benchmark):
    return [[relation.label for relation in task.relations] for task in benchmark.tasks(10)]


def digest(labels):
    return hashlib.sha256(json.dumps(labels).encode()).hexdigest()[:16]


def mentions(row):
    return row.text[row.head.start : row.head.end], row.text[row.tail.start : row.tail.end]


@pytest.fixture
def fewrel_dir(tmp_path):
    labels = [f"P{number}" for number in FEWREL_IDS.split()]
    rows = [
        {
            "tokens": ["İda", "Roe", "met", "Bo", f"n{n}", "Bo"],
            "h": ["bo", "Q1", [[3], [5]]],
            "t": ["ida roe", "Q2", [[0, 1]]],
        }
        for n in range(10)
    ]
    for name, part in (("train_wiki", labels[:64]), ("val_wiki", labels[64:])):
        (tmp_path / f"{name}.json").write_text(json.dumps(dict.fromkeys(part, rows)))
    (tmp_path / "pid2name.json").write_text(json.dumps({p: [f"is {p}", "-"] for p in labels}))
    return tmp_path


@pytest.fixture
def tacred_dir(tmp_path):
    sizes = dict.fromkeys([*tacred.LABELS, "no_relation", "per:country_of_death"], 12)
    rows = [
        {"token": ["Acme", "-LRB-", "Ada", "Roe", "-RRB-", f"n{n}"], "relation": label}
        | {"subj_start": 2, "subj_end": 3, "obj_start": 0, "obj_end": 0}
        for label, size in (sizes | {"per:title": 500}).items()
        for n in range(size)
    ]
    for start, name in enumerate(tacred.FILES):
        (tmp_path / name).write_text(json.dumps(rows[start::3]))
    return tmp_path


@pytest.mark.parametrize("order", range(5))
def test_task_orders_are_the_published_ones(fewrel_dir, tacred_dir, order):
    for name, data in (
        ("fewrel", fewrel.load(fewrel_dir, order)),
        ("tacred", tacred.load(tacred_dir, order)),
    ):
        assert digest(task_labels(data)) == PUBLISHED[name].split()[order]


def test_fewrel_split_and_mentions(fewrel_dir):
    data = fewrel.load(fewrel_dir, order=2)
    numbers = list(range(10))
    random.Random(2221).shuffle(numbers)
    parts = [numbers[:6], numbers[6:8], numbers[8:]]
    for rows, expected in zip((data.train, data.validation, data.test), parts, strict=True):
        assert [r.id for r in rows if r.relation == "P26"] == [f"P26-{n}" for n in expected]
    assert data.tuned_on == set(fewrel.load(fewrel_dir, order=0).validation)
    assert mentions(data.test[0]) == ("Bo", "İda Roe")
    assert data.test[0].head.start == len("İda Roe met ")
    assert data.relations[0].name == "is P674"


def test_one_lower_cased_fewrel_file_lowers_both(fewrel_dir):
    file = fewrel_dir / "train_wiki.json"
    file.write_text(re.sub(r"Bo|Roe|\\u0130da", "x", file.read_text()))
    rows = fewrel.load(fewrel_dir, order=0).train
    assert all(row.text == row.text.lower() for row in rows)
    assert {mentions(row) for row in rows} == {("x", "x x"), ("bo", "İda roe".lower())}


def test_the_real_fewrel(corpora):
    published = json.loads((corpora / "task_orders.json").read_text())
    for name, digests in PUBLISHED.items():
        assert [digest(order) for order in published[name]] == digests.split()
    data = fewrel.load(corpora / "fewrel", order=0)
    assert task_labels(data) == published["fewrel"][0]
    assert [len(rows) // 80 for rows in (data.train, data.validation, data.test)] == [420, 140, 140]
    assert data.also_in_training(data.test) == 6


def test_tacred_protocol(tacred_dir):
    data = tacred.load(tacred_dir, order=0)
    train, test = (Counter(row.relation for row in rows) for rows in (data.train, data.test))
    assert train == dict.fromkeys(tacred.LABELS, 10) | {"per:title": 320}
    assert test == dict.fromkeys(tacred.LABELS, 2) | {"per:title": 41}
    assert not {row.id for row in data.train} & {row.id for row in data.test}
    assert data.test[0].text.startswith("Acme ( Ada Roe )")
    assert mentions(data.test[0]) == ("Ada Roe", "Acme")
    names = {relation.label: relation.name for relation in data.relations}
    assert names["per:stateorprovince_of_birth"] == "person state or province of birth"


@pytest.mark.parametrize("damage", [None, b"", b"{", b"[1]", b'{"P1": [{"tokens": []}]}', b"\xff"])
def test_a_missing_or_damaged_file_says_what_to_do(fewrel_dir, tacred_dir, damage):
    for load, file, remedy in (
        (fewrel.load, fewrel_dir / "val_wiki.json", "DATA_DIR=folder"),
        (fewrel.load, fewrel_dir / "train_wiki.json", "DATA_DIR=folder"),
        (tacred.load, tacred_dir / "dev.json", "LDC2018T24"),
    ):
        file.unlink() if damage is None else file.write_bytes(damage)
        with pytest.raises(UserError, match=f"(wiki|dev).json.*{remedy}"):
            load(file.parent, 0)


@pytest.fixture
def server(fewrel_dir):
    handler = partial(SimpleHTTPRequestHandler, directory=fewrel_dir)
    with HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_download_checks_and_keeps_files(fewrel_dir, server):
    assert fewrel.blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"  # git's
    ids = {name: fewrel.blob_id((fewrel_dir / name).read_bytes()) for name in fewrel.BLOB_IDS}
    cache = fewrel_dir / "cache"
    with pytest.raises(UserError, match=r"wrong checksum.*DATA_DIR"):
        fewrel.download(cache, server)
    with pytest.raises(UserError, match=r"Could not download.*404.*DATA_DIR"):
        fewrel.download(cache, f"{server}/gone", ids)
    assert not cache.exists()
    fewrel.download(cache, server, ids)
    (cache / "val_wiki.json").write_text("damaged")
    (fewrel_dir / "train_wiki.json").unlink()  # intact in the cache, so never asked for
    assert len(fewrel.load(fewrel.download(cache, server, ids), 0).relations) == 80


def test_a_task_count_that_does_not_fit_is_refused():
    with pytest.raises(UserError, match=r"tasks: 12 relations don't divide into 10.*schedules\.k4"):
        DEMO.tasks(10)


def test_no_two_demo_sentences_share_a_frame():
    def frame(row):
        first, second = sorted((row.head, row.tail), key=lambda span: span.start)
        pieces = row.text[: first.start], row.text[first.end : second.start], row.text[second.end :]
        return tuple(re.findall(r"\w+", " _ ".join(pieces).lower()))

    rows = DEMO.train + DEMO.validation + DEMO.test
    assert set(Counter(row.relation for row in rows).values()) == {50}
    assert [words for words, count in Counter(map(frame, rows)).items() if count > 1] == []


@pytest.mark.parametrize("order", range(5))
def test_similar_demo_relations_arrive_in_different_tasks(order):
    tasks = demo.load(ROOT / "data/demo", order).tasks(4)
    task_of = {relation.name: task.number for task in tasks for relation in task.relations}
    for similar in (
        ("founded by", "founder of", "led by", "employee of"),
        ("parent of", "child of", "sibling of"),
        ("born in", "died in", "lives in"),
        ("subsidiary of", "owner of"),
    ):
        assert len({task_of[name] for name in similar}) == len(similar)
