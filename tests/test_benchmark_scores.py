"""The figures in `benchmarks/` against small cases with known answers."""

from dataclasses import replace

import pytest
from helpers import DEMO

from benchmarks.common import calibration_error
from benchmarks.semeval import official_f1
from benchmarks.unknown_relations import abstention
from lgrp.extractor import Prediction

ROW = replace(DEMO.test[0], relation="gold")


def answer(score, best="gold"):
    return Prediction(ROW, best if score >= 0.5 else None, score, best)


def test_the_official_f1_counts_a_wrong_direction_and_leaves_other_out():
    gold = [("a", True), ("a", False), ("a", True), ("b", True), None, None]
    answers = [("a", True), ("a", True), None, ("b", True), ("b", False), None]
    # a: precision 1/2, recall 1/3. b: precision 1/2, recall 1.
    assert official_f1(gold, answers) == pytest.approx(100 * (2 / 5 + 2 / 3) / 2)


def test_calibration_error_weighs_each_bin_by_its_size():
    sure = [answer(0.95)] * 2 + [answer(0.95, "wrong")]
    assert calibration_error([*sure, answer(0.25)]) == pytest.approx(
        100 * (3 * (0.95 - 2 / 3) + 0.75) / 4
    )


def test_abstention_is_judged_on_both_sides():
    known = [answer(0.9), answer(0.8, "wrong"), answer(0.7), answer(0.3)]
    found = abstention(known, unknown=[answer(0.6, "wrong"), answer(0.1, "wrong")])
    assert found["auroc_percent"] == pytest.approx(100 * 7 / 8)
    assert (found["unknown_let_through"], found["known_answered_null"]) == (50, 25)
    assert found["known_accuracy"] == 50
