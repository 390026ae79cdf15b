import random
from dataclasses import replace

import pytest
import torch
from helpers import CPU, DEMO, learn, make_tiny_encoder, quick_settings
from sklearn.linear_model import Ridge
from transformers import AutoModel

from lgrp.config import Train
from lgrp.data.instance import Instance, Span
from lgrp.data.mix import Mix, Shares
from lgrp.data.pseudo import pseudo_instance, with_mentions
from lgrp.methods.base import Method
from lgrp.model import statistics
from lgrp.model.encoder import Encoder
from lgrp.model.pretrained import fetch_pretrained

TASKS = DEMO.tasks(4)


def plus(tiny, tasks=None, **changes):
    return learn(tiny, quick_settings(method="lgrp-plus", **changes), tasks)


@pytest.fixture(scope="module")
def intact(tiny):
    return plus(tiny)


def pooled(rows, labels):
    means = torch.stack([rows[labels == n].mean(0) for n in labels.unique()])
    return means, (rows - means[labels]).T.cov(correction=0)


def test_statistics_in_two_lessons_equal_those_of_all_rows():
    torch.manual_seed(0)
    labels = torch.tensor([0, 1] * 10 + [1, 2] * 15)  # the second lesson has more of a known class
    rows = torch.randn(50, 4) + labels[:, None] + (torch.arange(50) >= 20)[:, None]
    first = pooled(rows[:20], labels[:20])
    means = torch.cat([first[0], torch.zeros(1, 4)])
    *found, counts = statistics.extended(
        means, first[1], torch.tensor([10.0, 10, 0]), rows[20:], labels[20:]
    )
    torch.testing.assert_close(tuple(found), pooled(rows, labels))
    assert counts.tolist() == [10, 25, 15]


def test_statistics_follow_an_affine_drift_that_only_other_rows_show():
    torch.manual_seed(0)
    labels, matrix = torch.arange(300) % 3, torch.eye(4) + 0.3 * torch.randn(4, 4)
    old, witnesses = torch.randn(300, 4) + labels[:, None], torch.randn(500, 4) - 1
    found = statistics.carried(*pooled(old, labels), witnesses, witnesses @ matrix + 2, new=0)
    torch.testing.assert_close(found, pooled(old @ matrix + 2, labels), atol=0.1, rtol=0.03)


def test_carrying_is_a_ridge_regression_that_weighs_the_memory_more():
    torch.manual_seed(0)
    means, before, after = torch.randn(3, 6), torch.randn(40, 6), torch.randn(40, 6)
    centre, shift = before.mean(0), (after - before).mean(0)
    ridge = Ridge(0.5 * 40 * float(before.var(0, correction=0).mean()), fit_intercept=False)
    ridge.fit(before - centre, after - before - shift, sample_weight=[1] * 30 + [20] * 10)
    expected = means + shift + torch.tensor(ridge.predict(means - centre)).float()
    found = statistics.carried(means, torch.eye(6), before, after, new=30)[0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_scores_against_a_plain_recomputation(tiny):
    method = plus(tiny, TASKS[:1])

    def z(rows):
        vectors = method.encoder.read_mentions(rows).double()
        return torch.nn.functional.layer_norm(vectors, (32,)).flatten(1)

    means, covariance = pooled(z(TASKS[0].instances), method.labels_of(TASKS[0].instances))
    precision = (covariance + 0.3 * covariance.diagonal().mean() * torch.eye(192)).inverse()
    row, centre = z(DEMO.test[:1])[0], means.sum(0) / 4
    a = row - centre
    expected = [
        a @ precision @ b / (a @ precision @ a * (b @ precision @ b)).sqrt() for b in means - centre
    ]
    assert method.scores(DEMO.test[:1])[0].tolist() == pytest.approx(
        [*map(float, expected)], abs=1e-3
    )


def test_carried_means_lie_nearer_to_the_true_ones(tiny, intact):
    def error(method):
        rows = TASKS[0].instances
        true = pooled(method._read(rows), method.labels_of(rows))[0]
        return (method.means[:3] - true).norm()

    assert error(intact) < 0.5 * error(plus(tiny, plus={"carry": False}))


@pytest.mark.parametrize(
    "switch",
    [
        {"plus": {"mentions": False}},
        {"plus": {"feature_weight": 0}},
        {"train": {"reversed_share": 0}},
        {"train": {"memory_share": 0.25}},
    ],
    ids=str,
)
def test_each_switch_changes_the_result(tiny, intact, switch):
    change = intact.scores(DEMO.validation) - plus(tiny, **switch).scores(DEMO.validation)
    assert change.abs().max() > 1e-3


def test_pseudo_instances_come_with_memory_in_the_batches(tiny):
    on, off = (plus(tiny, train={"memory_share": 0.25, "pseudo_share": n}) for n in (None, 0))
    assert (on.scores(DEMO.validation) - off.scores(DEMO.validation)).abs().max() > 1e-3


def test_the_bonus_follows_how_far_each_mean_has_turned(tiny):
    most, expected, means = 0.3, torch.zeros(9), None
    for count in (1, 2, 3):
        method = plus(tiny, TASKS[:count], plus={"drift_bonus": most})
        for n, old in enumerate(means if count > 1 else ()):
            a, b = ((mean - method.centre) @ method.whitener for mean in (old, method.means[n]))
            expected[n] = most - (most - expected[n]) * max(0, a @ b / a.norm() / b.norm())
        means = method.means
    assert expected[:6].min() > 1e-3
    without = plus(tiny, TASKS[:3], plus={"drift_bonus": 0})
    gains = method.scores(DEMO.validation) - without.scores(DEMO.validation)
    torch.testing.assert_close(gains, expected.expand_as(gains), atol=1e-4, rtol=0)


def test_fresh_sentences_dilute_a_relation_s_bonus(tiny):
    again = replace(TASKS[0], number=3)
    method = plus(tiny, [*TASKS[:2], again], plus={"drift_bonus": 1}, train={"learning_rate": 0.03})
    assert 0 < method.bonuses[:3].max() <= 0.5 < method.bonuses[3:].max()


def test_the_memory_is_chosen_by_what_a_new_reading_would_give(tiny, monkeypatch):
    """The chosen rows themselves may differ: in a cluster of two, rounding breaks the tie."""

    def store_typical(method, task, settings, features):
        rows = [*method.memory, *task.instances]
        torch.testing.assert_close(features(rows), method.features(rows), atol=1e-3, rtol=0)
        compared.append(len(rows))
        original(method, task, settings, features)

    original, compared = Method.store_typical, []
    monkeypatch.setattr(Method, "store_typical", store_typical)
    plus(tiny)
    assert compared == [90, 120]


def test_nothing_but_the_memory_is_kept_per_sentence(tiny, intact):
    def shapes(method):
        return {name: tensor.shape for name, tensor in method.state_dict().items()}

    halves = [replace(task, instances=task.instances[::2]) for task in TASKS[:2]]
    assert shapes(plus(tiny, halves, memory_size=2)) == shapes(intact)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_the_mentions_vectors_against_transformers(tmp_path, architecture):
    fetch_pretrained(str(make_tiny_encoder(tmp_path / "a", architecture)), tmp_path / "b")
    encoder, theirs = Encoder(tmp_path / "b", CPU), AutoModel.from_pretrained(tmp_path / "b")
    rows = DEMO.train[::50]
    for row, found in zip(rows, encoder.read_mentions(rows), strict=True):
        ids = encoder.tokenizer.sentence(row).ids
        words = torch.stack(
            [encoder.added[-1 - n] if n < 0 else encoder.trunk.embed(torch.tensor(n)) for n in ids]
        )
        *_, below, top = theirs(inputs_embeds=words[None], output_hidden_states=True).hidden_states
        spans = [slice(ids.index(n) + 1, ids.index(n - 1)) for n in (-1, -3)]
        expected = [top[0, span.start - 1] for span in spans]
        expected += [table[span].mean(0) for table in (below[0], words) for span in spans]
        torch.testing.assert_close(found, torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_a_pseudo_instance_has_the_pair_in_other_words():
    frame = Instance("So Bo founded Zed.", Span(14, 17), Span(3, 5), "founded by")
    row = Instance("Acme, by Ada Roe", Span(0, 4), Span(9, 16), "founded by")
    draw = random.Random(0)
    made = {pseudo_instance(row, [frame], "founded by", draw) for _ in range(20)}
    assert {(i.text, i.mentions, i.relation) for i in made} == {
        (text, ("Acme", "Ada Roe"), "founded by")
        for text in ("So Ada Roe founded Acme.", "Acme founded by Ada Roe .")
    }
    nested = Instance("Bank of Ghana", Span(0, 13), Span(8, 13))
    assert with_mentions(nested, "a", "b") == nested


def test_a_setting_overrules_the_method_s_share():
    known, memory = TASKS[0].relations + TASKS[1].relations, TASKS[0].instances[::10]

    def drawn(**settings):
        mix = Mix(TASKS[1], known, memory, Train(**settings), 0, Shares(memory=1, pseudo=1))
        return [row for row, _ in mix.batch([0] * 200)[200:]]

    assert sum(row not in memory for row in drawn()) > 100
    assert set(drawn(pseudo_share=0)) == set(memory)
    assert drawn(memory_share=0) == []
