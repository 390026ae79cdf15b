"""What every method must do, and each baseline's own mechanism."""

import math
import re
from dataclasses import replace

import pytest
import torch
from helpers import CPU, DEMO, ROOT, accuracy, learn, quick_settings
from torch.nn import functional

from lgrp import Extractor, checkpoint, methods
from lgrp.errors import UserError
from lgrp.methods import base, crecl, crl, method_class, method_names, rp_cre
from lgrp.methods.base import PHASES
from lgrp.methods.shared.matcher import margin_loss
from lgrp.model.encoder import Encoder
from lgrp.model.tokens import MarkerTokenizer

TASKS = DEMO.tasks(4)


def before(phase, tiny, name, **changes):
    """The method just before a phase of the second task, and a function that runs that phase."""
    settings = quick_settings(method=name, **changes)
    method = learn(tiny, settings, TASKS[:1])
    for earlier in PHASES[: PHASES.index(phase)]:
        method.run_phase(earlier, TASKS[1], settings)
    return method, lambda: method.run_phase(phase, TASKS[1], settings)


@pytest.fixture
def batches(monkeypatch):
    """The sentences of each training step."""
    found, sentence, fit = [], MarkerTokenizer.sentence, base.fit

    def spy(self, instance, *more, **named):
        found[-1].append(instance)
        return sentence(self, instance, *more, **named)

    def spied_fit(losses_of, *more):
        def step(rows):
            found.append([])
            with monkeypatch.context() as patch:
                patch.setattr(MarkerTokenizer, "sentence", spy)
                return losses_of(rows)

        return fit(step, *more)

    monkeypatch.setattr(base, "fit", spied_fit)
    return found


@pytest.mark.parametrize("name", method_names())
def test_a_method_s_checkpoint_is_its_whole_state(tiny, tmp_path, name):
    def reopened(method):
        checkpoint.save(method, tmp_path / "state")
        return checkpoint.load(tmp_path / "state", Encoder(tiny, CPU))

    settings = quick_settings(method=name)
    unbroken, resumed = learn(tiny, settings), learn(tiny, settings, after_phase=reopened)
    assert unbroken.scores(DEMO.test).equal(resumed.scores(DEMO.test))
    assert len(unbroken.memory) == {"finetune": 0, "joint": 180}.get(name, 60)


@pytest.mark.parametrize("name", method_names())
def test_a_method_learns_and_all_but_finetune_remember(tiny, name):
    rates = {"epochs": 20, "learning_rate": 2e-3, "projection_learning_rate": 2e-3}
    method = learn(tiny, quick_settings(method=name, train=rates, replay=rates | {"epochs": 10}))
    old, new = (accuracy(method, task.instances) for task in TASKS[:2])
    assert new > 20  # chance is 17, on an encoder that starts from nothing
    assert old + new > 70
    assert old < 10 if name == "finetune" else old > 30


@pytest.mark.parametrize("name", sorted(set(method_names()) - {"finetune"}))
def test_a_method_serves_an_extractor(tiny_source, tmp_path, name):
    model = Extractor(tiny_source, name, memory_size=4, train={"epochs": 1}, replay={"epochs": 1})
    model.learn(TASKS[0].instances[::3])
    model.learn(TASKS[0].instances[1:20:3] + TASKS[1].instances[::3])  # a known relation again
    gone = model.relations[1]
    model.forget(gone)
    model.save(tmp_path / "model")
    model = Extractor.load(tmp_path / "model")
    model.learn(TASKS[2].instances[:5])
    [answer] = model.predict_all(DEMO.test[:1], top_k=20, explain=True)
    assert len(answer.top) == 6
    assert gone not in dict(answer.top)
    assert 0 <= answer.score <= 1


def test_finetune_refuses_a_lesson_that_would_erase_the_first(tiny_source):
    model = Extractor(tiny_source, "finetune", train={"epochs": 1})
    model.learn(TASKS[0].instances)
    for change in (lambda: model.learn(TASKS[1].instances), lambda: model.forget("born in")):
        with pytest.raises(UserError, match="no stored sentences"):
            change()
    assert len(model.relations) == 3


def test_joint_trains_on_everything_seen(tiny, batches):
    _, train = before("train", tiny, "joint")
    batches.clear()
    train()
    assert {row for batch in batches for row in batch} == {*TASKS[0].instances, *TASKS[1].instances}


def test_cdec_restores_the_old_classifier_after_tuning_it_slowly(tiny, monkeypatch):
    method, train = before("train", tiny, "cdec")
    old, rates, fit = method.weights.detach().clone(), [], base.fit
    monkeypatch.setattr(base, "fit", lambda *given: rates.extend(given[1]) or fit(*given))
    train()
    ([tuned], slow), (_, fast) = rates[-2:]
    assert (slow, fast) == pytest.approx((1e-5, 1e-3))
    assert not tuned.equal(old)
    assert method.weights[:3].equal(old)


def test_emar_alternates_activation_and_reconsolidation(tiny, batches):
    method, replay = before("replay", tiny, "emar", replay={"batch_size": 1000})
    batches.clear()
    replay()
    assert [len(batch) for batch in batches] == [90 + 60, 60, 90 + 60, 60]
    stored = functional.normalize(method.features(method.memory)).view(6, 10, -1).sum(1)
    torch.testing.assert_close(method.prototypes, stored + functional.normalize(method.weights))


def test_rp_cre_s_block_against_plain_attention():
    torch.manual_seed(0)
    block, h, prototypes = rp_cre.Refiner(6), torch.randn(3, 6), torch.randn(5, 6)
    for row, refined in zip(h[:, None], block(h, prototypes), strict=True):
        seen = torch.cat([prototypes, row])
        query, keys, values = block.query(row)[0], block.key(seen), block.value(seen)
        heads = [(keys[:, n] @ query[n] / 16).softmax(0) @ values[:, n] for n in range(4)]
        a = block.first_norm(row[0] + block.merge(torch.cat(heads)))
        torch.testing.assert_close(refined, block.second_norm(a + block.feed(a)))


def test_rp_cre_replays_with_the_prototypes_from_before_training(tiny):
    first = learn(tiny, quick_settings(method="rp-cre"), TASKS[:1])
    method, replay = before("replay", tiny, "rp-cre")
    assert method.prototypes[:3].equal(first.prototypes)
    block = method.refiner
    replay()
    assert method.refiner is not block
    assert method.prototypes.equal(method.memory_means())


def test_crl_s_losses_against_plain_loops():
    torch.manual_seed(0)
    z, bank = functional.normalize(torch.randn(3, 4)), functional.normalize(torch.randn(6, 4))
    labels, bank_labels = torch.tensor([0, 2, 1]), torch.tensor([0, 0, 1, 1, 1, 2])
    expected = 0
    for row, label in zip(z, labels, strict=True):
        total = sum(math.exp(row @ entry / 0.1) for entry in bank)
        own = [math.exp(row @ entry / 0.1) for entry in bank[bank_labels == label]]
        expected -= sum(math.log(value / total) for value in own) / len(own) / 3
    assert crl.bank_loss(z, labels, bank, bank_labels).item() == pytest.approx(expected, 1e-4)

    prototypes, centres, expected = torch.randn(2, 5), torch.randn(2, 4), 0
    for row in (0, 2):  # the sentences of the two old relations
        t = (10 * torch.cosine_similarity(prototypes[labels[row]][None], prototypes)).softmax(0)
        q = (10 * torch.cosine_similarity(z[row][None], centres)).softmax(0)
        expected += (t * (t / q).log()).sum() / 2
    torch.testing.assert_close(crl.similarity_loss(z, labels, prototypes, centres), expected)


def test_crl_distils_in_replay_and_answers_with_the_nearest_mean(tiny):
    method, replay = before("replay", tiny, "crl")
    assert replay()["losses"].keys() == {"contrastive", "distillation"}
    means = method.features(method.memory).view(6, 10, -1).mean(1)
    nearest = (method.features(DEMO.test)[:, None] - means).norm(dim=-1).argmin(1)
    assert method.scores(DEMO.test).argmax(1).equal(nearest)


def test_crecl_s_consistency_against_a_plain_loop(tiny):
    logits = torch.randn(4, 3, 5, generator=torch.Generator().manual_seed(0))
    mean = logits.mean(0).softmax(-1)
    expected = sum((p * (p / mean).log()).sum() for p in logits.softmax(-1)) / 12
    torch.testing.assert_close(crecl.consistency_loss(logits), expected)
    assert min(before("train", tiny, "crecl")[1]()["losses"]["consistency"]) > 0


def test_crecl_contrasts_the_task_and_then_the_memory(tiny, batches):
    method, replay = before("replay", tiny, "crecl", replay={"batch_size": 1000})
    weights = method.network[0].weight.clone()
    batches.clear()
    replay()
    assert list(map(set, batches)) == [set(TASKS[1].instances), set(method.memory)]
    assert not method.network[0].weight.equal(weights)


def test_the_margin_loss_by_hand():
    scores = torch.tensor([[0.9, 0.6, 0.1], [0.3, 0.2, 0.0]])
    expected = ((0.2 + 0) / 2 + (0.6 + 0.3) / 2) / 2
    assert margin_loss(scores, torch.tensor([0, 1])).item() == pytest.approx(expected)


def test_ea_emr_replays_the_stored_tasks_in_turn(tiny, batches):
    settings = quick_settings(method="ea-emr", train={"batch_size": 30})
    method = learn(tiny, settings)
    batches.clear()
    method.run_phase("train", TASKS[2], settings)
    stored = [set(method.memory[:30]), set(method.memory[30:])]
    assert [set(batch[30:]) for batch in batches] == stored * 3


def test_ea_emr_s_alignment_alone_takes_features_back_to_their_anchors(tiny):
    method, align = before("distill", tiny, "ea-emr", distill={"epochs": 200})
    anchors, outputs = method.anchors[:30], method.encoder.read_sentences(method.memory)
    drift = (method.features(method.memory[:30]) - anchors).norm()
    align()
    assert (method.features(method.memory[:30]) - anchors).norm() < 0.9 * drift
    assert method.encoder.read_sentences(method.memory).equal(outputs)
    torch.testing.assert_close(method.anchors, method.features(method.memory))


def test_cml_goes_half_the_way_and_replays_the_nearest_name_first(tiny, batches, monkeypatch):
    settings = quick_settings(method="cml", train={"batch_size": 10})
    method = learn(tiny, settings, TASKS[:1])
    weight, reached, match = method.projection[0].weight, [], method.match
    start, twin = weight.clone(), method.relations[2]
    monkeypatch.setattr(method, "match", lambda *a: match(*a) or reached.append(weight.clone()))
    task = replace(TASKS[1], relations=[replace(r, name=twin.name) for r in TASKS[1].relations])
    batches.clear()
    method.run_phase("train", task, settings)
    assert {row.relation for row in batches[0][10:]} == {twin.label}
    assert {row for batch in batches[:3] for row in batch[10:]} == set(method.memory)
    assert not reached[0].equal(start)
    torch.testing.assert_close(weight, (start + reached[0]) / 2)


def test_the_method_in_the_docs(tiny, tmp_path, monkeypatch):
    page = (ROOT / "docs/adding-a-method.md").read_text()
    (tmp_path / "plain_replay.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    assert method_class("plain-replay").__name__ == "PlainReplay"
    rates = {"epochs": 20, "learning_rate": 3e-3}
    method = learn(tiny, quick_settings(method="plain-replay", train=rates, replay=rates))
    assert accuracy(method, TASKS[0].instances) > 40
