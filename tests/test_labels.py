"""From a user's labels and examples to what is trained on."""

from collections import Counter
from dataclasses import replace

import pytest
from helpers import DEMO

from lgrp.config import Train
from lgrp.data.cleaning import choose_check, clean
from lgrp.data.instance import NEGATIVE, Relation, Task, by_relation
from lgrp.data.labels import Spellings, described, read_descriptions, words_of
from lgrp.data.mix import Mix, Shares

ROW = DEMO.train[0]


def numbered(label, count):
    return [replace(ROW, text=f"{ROW.text} {label} {n}", relation=label) for n in range(count)]


@pytest.mark.parametrize(
    ("label", "words"),
    [
        ("per:date_of_birth", "person date of birth"),
        ("foundedBy", "founded by"),
        ("org:top_members/employees", "organization top members or employees"),
        ("/people/person/place_of_birth", "people person place of birth"),
        ("Cause-Effect", "cause effect"),
        ("hasCEOName", "has ceo name"),
        ("出生地", "出生地"),
    ],
)
def test_a_label_becomes_words(label, words):
    assert words_of(label) == words


def test_spellings_of_one_label_are_one_relation():
    spelling = Spellings(known=["founded by"], negatives=["No-rel"])
    assert {spelling(label) for label in ("Founded By", "founded_by")} == {"founded by"}
    assert {spelling(s) for s in ("NA", "other", "None", "No Relation", "no-rel")} == {NEGATIVE}
    assert spelling("founder of") == "founder of"


def test_names_and_descriptions(tmp_path):
    file = tmp_path / "relations.yaml"
    file.write_text("P1: crosses\np2: [spouse, is married to]\n010: {symmetric: true}\n")
    found = [
        described(Relation(label, "x"), read_descriptions(file)) for label in ("P1", "P2", "010")
    ]
    assert found == [
        Relation("P1", "crosses"),
        Relation("P2", "spouse", "is married to"),
        Relation("010", "x", symmetric=True),
    ]


def test_duplicates_go_and_a_relation_overrules_a_negative():
    cleaned = clean([replace(ROW, relation=r) for r in ("a", "A", "b", "NA")], Spellings([]))
    assert [row.relation for row in cleaned.instances] == ["a", "b"]
    assert (cleaned.duplicates, cleaned.overruled_negatives, cleaned.with_several_labels) == (
        1,
        1,
        1,
    )


def test_the_check_set_is_small_and_spares_rare_relations():
    rows = numbered("common", 5000) + numbered("some", 20) + numbered("rare", 9)
    check = choose_check(rows, [], [])
    assert Counter(row.relation for row in check) == {"common": 25, "some": 4}
    assert set(choose_check(rows[::-1], [], [])) == set(check)


def test_a_pair_that_is_trained_on_in_any_form_is_not_held_out():
    rows = numbered("a", 30)
    assert choose_check(rows, [], memory=rows) == []
    assert choose_check(rows + [replace(r.swapped(), relation="b") for r in rows], [], []) == []


def test_the_mix_repeats_rare_relations_and_gives_reversed_pairs_their_own_class():
    relations = [Relation("common", ""), Relation("rare", "", symmetric=True)]
    task = Task(1, relations, numbered("common", 5000) + numbered("rare", 5))
    mix = Mix(
        task, relations, [], Train(balance=True, reversed_share=0.2, stray_share=0.1), 0, Shares()
    )
    assert {k: len(v) for k, v in by_relation(mix.rows).items()} == {"common": 5000, "rare": 155}
    orders = {(ROW.head, ROW.tail): "forwards", (ROW.tail, ROW.head): "reversed"}
    batch = mix.batch(list(range(len(mix.rows))))
    assert {(row.relation, orders.get(row.pair[1:], "stray"), k) for row, k in batch} == {
        ("common", "forwards", 0),
        ("common", "reversed", 2),
        ("common", "stray", 4),
        ("rare", "forwards", 1),
        ("rare", "reversed", 1),
        ("rare", "stray", 4),
    }


def test_an_unrelated_pair_is_shown_both_ways_unless_its_reverse_has_a_relation():
    related = numbered("founded by", 100)
    rows = numbered(NEGATIVE, 400) + [replace(r.swapped(), relation=NEGATIVE) for r in related]
    task = Task(1, [Relation(NEGATIVE, ""), Relation("founded by", "")], rows + related)
    batch = Mix(task, task.relations, [], Train(reversed_share=0.2), 0, Shares()).batch(
        list(range(500))
    )
    assert {k for _, k in batch} == {0}
    swapped = [shown != row for (shown, _), row in zip(batch, rows, strict=True)]
    assert 160 < sum(swapped[:400]) < 240
    assert not any(swapped[400:])


def test_a_label_s_unicode_form_makes_no_other_relation():
    spelling = Spellings(["cr\u00e9\u00e9 par"])
    assert spelling("cre\u0301e\u0301 par") == "cr\u00e9\u00e9 par"
    assert spelling("\uff2e\uff21") == NEGATIVE  # NA in full-width letters
