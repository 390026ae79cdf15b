"""Each formula against a recomputation with plain loops."""

import math

import pytest
import torch
from pytorch_metric_learning.losses import MultiSimilarityLoss
from pytorch_metric_learning.miners import MultiSimilarityMiner

from lgrp.model import losses
from lgrp.model.prototypes import PrototypeAttention, mean_prototypes, rows_by_relation

ALPHA, BETA, LAMBDA, EPSILON = 2.0, 40.0, 0.5, 0.1


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def cos(a, b):
    a, b = a.tolist(), b.tolist()
    return dot(a, b) / math.sqrt(dot(a, a) * dot(b, b))


@pytest.fixture(params=range(3))
def batch(request):
    """Loose clusters, so that mining keeps some pairs and drops others. Class 4 has one row."""
    torch.manual_seed(request.param)
    labels = torch.tensor([0, 1, 2, 3] * 4 + [4])
    return (torch.randn(5, 6)[labels] + 0.7 * torch.randn(17, 6)).double(), labels


def mined(features, labels):
    same = labels[:, None] == labels
    similarity = losses.cosines(features, features)
    positive = same & ~torch.eye(len(labels), dtype=torch.bool)
    return similarity, *losses.mine_pairs(similarity, positive, ~same, EPSILON)


def test_contrastive_loss(batch):
    features, labels = batch
    prototypes = torch.randn(5, 6).double()
    total = 0
    for h, y in zip(features, labels, strict=True):
        exps = [math.exp(cos(h, p) / 0.1) for p in prototypes]
        total -= math.log(exps[y] / sum(exps))
    assert losses.contrastive_loss(features, prototypes, labels, 0.1) == pytest.approx(total / 17)


def test_feature_loss_counts_old_relations_only(batch):
    features, labels = batch
    previous = torch.randn_like(features)
    terms = [1 - cos(features[i], previous[i]) for i in range(17) if labels[i] < 2]
    assert losses.feature_loss(features, previous, labels < 2) == pytest.approx(sum(terms) / 8)
    assert losses.feature_loss(features, previous, labels < 0) == 0


def test_mining_loss_and_pair_weights(batch):
    features, labels = batch
    similarity, positive, negative = mined(features, labels)
    similarity.requires_grad_()
    loss = losses.multi_similarity_loss(similarity, positive, negative, ALPHA, BETA, LAMBDA)
    loss.backward()
    total, weights = 0, torch.zeros(17, 17).double()
    for i in range(17):
        s = [cos(features[i], h) for h in features]
        same = [j for j in range(17) if labels[j] == labels[i] and j != i]
        other = [j for j in range(17) if labels[j] != labels[i]]
        near = [j for j in same if s[j] < max(s[k] for k in other) + EPSILON]
        far = [j for j in other if same and s[j] > min(s[k] for k in same) - EPSILON]
        assert positive[i].nonzero().flatten().tolist() == near
        assert negative[i].nonzero().flatten().tolist() == far
        pull = {j: math.exp(-ALPHA * (s[j] - LAMBDA)) for j in near}
        push = {j: math.exp(BETA * (s[j] - LAMBDA)) for j in far}
        total += math.log(1 + sum(pull.values())) / ALPHA + math.log(1 + sum(push.values())) / BETA
        for terms, sign in ((pull, -1), (push, 1)):
            for j, term in terms.items():
                weights[i, j] = sign * term / (1 + sum(terms.values()))
    assert 0 < positive.sum() < 48
    assert 0 < negative.sum() < 224
    assert loss.item() == pytest.approx(total / 17)
    torch.testing.assert_close(similarity.grad * 17, weights)


def test_multi_similarity_agrees_with_pytorch_metric_learning(batch):
    features, labels = batch
    features.requires_grad_()
    ours = losses.multi_similarity_loss(*mined(features, labels), ALPHA, BETA, LAMBDA)
    pairs = MultiSimilarityMiner(EPSILON)(features, labels)
    theirs = MultiSimilarityLoss(ALPHA, BETA, LAMBDA)(features, labels, pairs)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, features) for loss in (ours, theirs)))


def test_attention_with_uneven_memories(batch):
    features, labels = batch
    attention, queries = PrototypeAttention(6).double(), torch.randn(5, 6).double()
    for parameter in attention.parameters():
        torch.nn.init.normal_(parameter)
    rows, present = rows_by_relation(labels, 5)
    ours = attention(queries, features[rows], present, heads=3)

    def times(linear, vector):
        return [dot(row, vector) for row in linear.weight.tolist()]

    for r in range(5):
        stored, joined = features[labels == r].tolist(), []
        for head in (slice(0, 2), slice(2, 4), slice(4, 6)):
            query = times(attention.query, queries[r].tolist())[head]
            exps = [math.exp(dot(query, times(attention.key, h)[head]) / 2**0.5) for h in stored]
            values = [times(attention.value, h)[head] for h in stored]
            joined += [dot(exps, column) / sum(exps) for column in zip(*values, strict=True)]
        mixed = torch.tensor(times(attention.output, joined), dtype=torch.double)
        normal = (mixed - mixed.mean()) / (mixed.var(correction=0) + 1e-5).sqrt()
        torch.testing.assert_close(ours[r], normal * attention.norm.weight + attention.norm.bias)


def test_attention_starts_as_the_mean(batch):
    features, labels = batch
    rows, present = rows_by_relation(labels, 5)
    means = torch.stack([features[labels == r].mean(0) for r in range(5)])
    torch.testing.assert_close(mean_prototypes(features[rows], present), means)
    start = PrototypeAttention(6).double()(torch.randn(5, 6).double(), features[rows], present, 2)
    torch.testing.assert_close(start, torch.nn.functional.layer_norm(means, [6]))
