"""`Extractor`'s bookkeeping, on a tiny random encoder. test_quick_start.py has a real one."""

import itertools
import json
import shutil
from dataclasses import replace

import pytest
import torch
from helpers import DEMO, QUICK, make_tiny_encoder

from lgrp import Extractor, UserError, card, manifest
from lgrp.data.instance import NEGATIVE, Instance, Span, by_relation
from lgrp.decision import Decision, fit_boosts
from lgrp.extractor import PREDICT_BATCH

FIRST, SECOND = (task.instances for task in DEMO.tasks(4)[:2])
GROUPS = by_relation(DEMO.train)


def answers(model, rows=DEMO.test):
    return [(p.best, p.relation, p.score) for p in model.predict_all(rows)]


def sentences_in(folder):
    content = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    return [
        row for row in DEMO.train if json.dumps(row.text, ensure_ascii=False).encode() in content
    ]


@pytest.fixture
def new(tiny_source):
    return Extractor(tiny_source, memory_size=10, **QUICK)


@pytest.fixture(scope="module")
def saved(tiny_source, tmp_path_factory):
    model = Extractor(tiny_source, memory_size=10, **QUICK)
    model.learn(FIRST)
    model.learn(SECOND)
    folder = tmp_path_factory.mktemp("models") / "model"
    model.save(folder)
    return folder


@pytest.fixture
def model(saved):
    return Extractor.load(saved)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_a_moved_folder_needs_nothing_else_and_goes_on_as_if_unbroken(architecture, tmp_path):
    encoder = make_tiny_encoder(tmp_path / "encoder", architecture)
    unbroken = Extractor(encoder, **QUICK)
    unbroken.learn(FIRST)
    unbroken.save(tmp_path / "model")
    shutil.rmtree(encoder)
    resumed = Extractor.load((tmp_path / "model").rename(tmp_path / "elsewhere"))
    assert answers(resumed) == answers(unbroken)
    assert str(resumed.learn(SECOND)) == str(unbroken.learn(SECOND))
    assert answers(resumed) == answers(unbroken)
    assert str(tmp_path) not in (tmp_path / "elsewhere/model.json").read_text()


def test_the_check_set_is_never_trained_on_even_if_given_again(new, monkeypatch):
    method, seen = new.contents.method, []
    run_phase = method.run_phase

    def spy(phase, task, settings):
        seen.extend([*task.instances, *method.memory])
        return run_phase(phase, task, settings)

    monkeypatch.setattr(method, "run_phase", spy)
    new.learn(FIRST)
    check = list(new.contents.check)
    new.learn([*FIRST, *SECOND, *(replace(row.swapped(), relation="inverse") for row in check)])
    assert len(check) == 18
    assert set(check) < set(new.contents.check)
    assert {row.text for row in new.contents.check}.isdisjoint(row.text for row in seen)


def test_awkward_data(new):
    born, led, died = GROUPS["born in"], GROUPS["led by"], GROUPS["died in"]
    report = str(new.learn([*born[:20], *born[:3]]))
    assert "Read 23 examples of 1 relations. Duplicates dropped: 3." in report
    twice = replace(led[0], relation="foundedBy")
    report = str(new.learn([*led, *died[:2], twice]))
    assert "Pairs with several labels, learned with each: 1." in report
    assert "(that takes 10 examples): died in, foundedBy." in report
    assert "Old relations:" in report
    new.learn([replace(row, relation="Born_In") for row in born[20:]])
    assert new.relations == ["born in", "led by", "died in", "foundedBy"]
    stored = by_relation(new.contents.method.memory)
    assert [len(rows) for rows in map(stored.get, new.relations)] == [10, 10, 2, 1]
    assert sum(row.text in {r.text for r in born[20:]} for row in stored["born in"]) == 5
    assert new.contents.method.relations[-1].name == "founded by"
    assert all(0 <= score <= 1 for *_, score in answers(new))


def test_negatives_are_learned_but_never_answered(new):
    rows = [
        replace(row, relation=label)
        for row, label in zip(SECOND, ["NA", "unrelated"] * 45, strict=True)
    ]
    new.learn(FIRST + rows, negatives=["unrelated"])
    assert new.relations == list(by_relation(FIRST))
    assert NEGATIVE in by_relation(new.contents.method.memory)
    assert {best for best, *_ in answers(new)} <= set(new.relations)
    assert new.evaluate(rows, threshold=1)["accuracy"] == 100
    assert new.evaluate(FIRST, threshold=1)["accuracy"] == 0
    assert new.evaluate(rows, threshold=0)["accuracy"] == 0


def test_bad_examples_leave_the_model_as_it_was(model):
    before = answers(model)
    with pytest.raises(UserError, match="example 2 has no relation"):
        model.learn([FIRST[0], replace(FIRST[1], relation=None)])
    with pytest.raises(UserError, match="Nothing to learn"):
        model.learn([])
    assert answers(model) == before


def test_forgetting_removes_the_relation_and_its_sentences_from_the_folder(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    assert "born in" in {row.relation for row in sentences_in(folder)}
    model = Extractor.load(folder)
    model.forget("Born In")
    model.save(folder)
    model = Extractor.load(folder)
    assert {row.relation for row in sentences_in(folder)} == set(model.relations)
    assert len(model.relations) == 5
    assert "born in" not in {best for best, *_ in answers(model)}
    model.learn(GROUPS["born in"])
    assert model.relations[-1] == "born in"


def test_the_card_and_the_summary_say_that_sentences_are_held(saved):
    for text in ((saved / "README.md").read_text(), card.summary(manifest.read(saved))):
        assert "holds training sentences: 60 stored for replay, 36 held out" in text
    assert len(sentences_in(saved)) == 96


def test_saving_never_overwrites_another_folder(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="is not a model"):
        model.save(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_prediction_holds_one_batch_at_a_time_and_keeps_the_order(model):
    drawn = itertools.count()
    endless = (replace(row, id=next(drawn)) for row in itertools.cycle(DEMO.test))
    first = list(itertools.islice(model.predict_all(endless), PREDICT_BATCH + 1))
    assert [p.instance.id for p in first] == list(range(PREDICT_BATCH + 1))
    assert next(drawn) == 2 * PREDICT_BATCH


def test_top_k_and_the_nearest_sentences(model):
    stored = model.contents.method.memory[7]
    [found] = model.predict_all([stored], threshold=0, top_k=99, explain=True)
    scores = [score for _, score in found.top]
    assert found.top[0] == (found.relation, found.score)
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == 6
    assert sum(scores) <= 1
    assert found.nearest[0] == (stored, pytest.approx(1, abs=0.01))


def test_a_long_text_keeps_its_offsets_in_the_answer(model):
    text = "Ada " + "and so on " * 50_000 + "Acme [SEP] [E11]"
    line = model.predict(text, head="Acme", tail=(0, 3)).as_line()
    assert line["head"] == {"start": 500_004, "end": 500_008, "text": "Acme"}
    assert line["text"] == text
    nested = Instance("Bank of Ghana", Span(0, 13), Span(8, 13))
    assert answers(model, [nested]) != answers(model, [nested.swapped()])


def test_probabilities_against_a_plain_recomputation(model):
    method = model.contents.method
    directions = torch.randn(6, method.encoder.width)
    decision = Decision(
        directions, torch.arange(6) != 2, torch.zeros(6), floor=0.3, temperature=0.2
    )
    [h] = features = method.features(DEMO.test[:1]).cpu()
    weights = [
        (score / 0.2).exp() for score in [*method.scores(DEMO.test[:1])[0].cpu(), torch.tensor(0.3)]
    ]
    expected = [float(weight / sum(weights)) for weight in weights[:6]]
    best = max((0, 1, 3, 4, 5), key=expected.__getitem__)
    against = float((-h @ directions[best] / h.norm() / 0.2).exp())
    expected = [chance / (1 + against) for chance in expected]
    expected[2] = 0
    found = decision.probabilities(method, features.to(method.encoder.hardware.device))
    assert found[0].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_boost_costs_at_most_one_check_sentence_in_200():
    scores, gold = torch.tensor([[0.9, 0.5]]).repeat(400, 1), torch.zeros(400, dtype=torch.long)
    few = torch.tensor([False, True])
    assert fit_boosts(scores, gold, few).tolist() == pytest.approx([0, 0.15])
    scores[:4, 1] = torch.tensor([0.95, 0.885, 0.865, 0.825])  # the first is wrong in any case
    assert fit_boosts(scores, gold, few).tolist() == pytest.approx([0, 0.07])
    assert not fit_boosts(scores[:199], gold[:199], few).any()


def test_only_a_relation_of_few_examples_is_boosted_and_the_boost_is_saved(
    tiny_source, tmp_path, monkeypatch
):
    monkeypatch.setattr("lgrp.decision.SENTENCES_PER_LOSS", 1)  # every boost is affordable
    model = Extractor(tiny_source, **QUICK)
    model.learn([*DEMO.train[:120], *DEMO.train[120:125]])
    model.save(tmp_path / "model")
    loaded = Extractor.load(tmp_path / "model")
    decision = loaded.contents.decision
    assert decision.boosts.tolist() == pytest.approx([0, 0, 0, 0, 0.15])
    boosted = [dict(p.top)[loaded.relations[4]] for p in loaded.predict_all(DEMO.test, top_k=5)]
    decision.boosts.zero_()
    plain = [dict(p.top)[loaded.relations[4]] for p in loaded.predict_all(DEMO.test, top_k=5)]
    assert sum(boosted) > sum(plain)
