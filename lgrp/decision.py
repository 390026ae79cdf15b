"""From a method's scores to probabilities that leave room for "no relation".

    P(r) = softmax over (every relation's score, a floor) / T  x  sigmoid(direction / T)

The floor and the negative class take the probability of pairs that fit no relation. `direction` is
how much nearer a sentence lies to its best relation's stored sentences than to the same ones
reversed. The method's ranking stands, but for a boost to relations learned from a few examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from lgrp.data.cleaning import MIN_EXAMPLES_TO_CHECK
from lgrp.data.instance import NEGATIVE, Instance
from lgrp.methods.base import Method

MIN_TO_CALIBRATE = 20  # related check sentences; with fewer, the method's own values hold
UNDER_FLOOR = 0.05  # the share of related check sentences that fall under the floor
MAX_FLOOR = 0.8  # a uniform check set would put it where any new wording falls under it
TEMPERATURES = [0.02 * 1.1**step for step in range(35)]
# A relation whose check sentences look reversed more often than this has no direction.
MAX_REVERSED, MIN_TO_JUDGE_DIRECTION = 0.25, 8
BOOSTS = [0.01 * step for step in range(16)]
SENTENCES_PER_LOSS = 200  # a boost may cost one right answer in this many check sentences


@dataclass(frozen=True)
class Decision:
    directions: Tensor  # relations x width; zero where the order of the pair doesn't matter
    is_relation: Tensor  # false for the negative class
    boosts: Tensor  # added to each relation's score
    floor: float
    temperature: float
    calibrated: bool = False

    def probabilities(self, method: Method, features: Tensor) -> Tensor:
        """Sentences x relations; what a row lacks to sum to one is the chance of no relation."""
        scores = method.scores_of(features).cpu() + self.boosts
        return self._combine(scores, self._margins(features))

    def _margins(self, features: Tensor) -> Tensor:
        return functional.normalize(features.cpu(), dim=-1) @ self.directions.T

    def _combine(self, scores: Tensor, margins: Tensor) -> Tensor:
        which = (functional.pad(scores, (0, 1), value=self.floor) / self.temperature).softmax(1)
        forwards = (margins / self.temperature).sigmoid().where(self.directions.any(1), 1)
        best = scores.where(self.is_relation, -torch.inf).argmax(1, keepdim=True)
        return which[:, :-1] * forwards.gather(1, best) * self.is_relation

    @classmethod
    def fit(cls, method: Method, check: Sequence[Instance], features: Tensor) -> Self:
        """`features` are those of `check`, which the method has not been trained on."""
        is_relation = torch.tensor([relation.label != NEGATIVE for relation in method.relations])
        boosts = torch.zeros(len(is_relation))
        decision = cls(_directions(method), is_relation, boosts, *method.floor_and_unit())
        gold, margins = method.labels_of(check).cpu(), decision._margins(features)
        for index, relation in enumerate(method.relations):
            backwards = (margins[gold == index, index] <= 0).float()
            unclear = len(backwards) >= MIN_TO_JUDGE_DIRECTION and backwards.mean() > MAX_REVERSED
            if relation.symmetric or unclear:
                decision.directions[index] = 0
        related = is_relation[gold]
        if related.sum() < MIN_TO_CALIBRATE:
            return decision
        scores = method.scores_of(features).cpu()
        floor = float(scores[related][:, is_relation].amax(1).quantile(UNDER_FLOOR))
        stored = method.labels_of(method.memory).bincount(minlength=len(is_relation)).cpu()
        unchecked = gold.bincount(minlength=len(stored)) == 0
        boosts = fit_boosts(
            scores, gold, is_relation & unchecked & (stored < MIN_EXAMPLES_TO_CHECK)
        )
        scores = scores + boosts

        def surprise(candidate: Self) -> float:
            """Log loss of the best relation's probability, against whether it is right."""
            chance, best = candidate._combine(scores, margins).max(1)
            right = ((best == gold) & related).float()
            # As if one more answer had been wrong: a perfect check set is no proof of certainty.
            target = right * (right.sum() + 1) / (right.sum() + 2)
            return float(functional.binary_cross_entropy(chance, target))

        decision = replace(decision, boosts=boosts, floor=min(floor, MAX_FLOOR), calibrated=True)
        return min((replace(decision, temperature=t) for t in TEMPERATURES), key=surprise)


def fit_boosts(scores: Tensor, gold: Tensor, few: Tensor) -> Tensor:
    """The largest boost for the relations in `few` that the others' check sentences can afford.

    A prototype of five sentences is a rough one, so its own relation scores too low against it.
    """
    if len(gold) < SENTENCES_PER_LOSS:
        return torch.zeros(len(few))
    right = scores.argmax(1) == gold

    def affordable(boost: float) -> bool:
        lost = right & ((scores + boost * few).argmax(1) != gold)
        return int(lost.sum()) * SENTENCES_PER_LOSS <= len(gold)

    return max(filter(affordable, BOOSTS)) * few


def _directions(method: Method) -> Tensor:
    """For each relation, the mean of its stored sentences less the mean of them reversed."""
    members = functional.one_hot(method.labels_of(method.memory), len(method.relations)).T.float()
    backwards = method.features([instance.swapped() for instance in method.memory])
    forward, reverse = (
        functional.normalize(members @ features, dim=-1)
        for features in (method.memory_features(), backwards)
    )
    return (forward - reverse).cpu()
