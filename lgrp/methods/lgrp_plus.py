"""LGRP with what measurably helps. See docs/lgrp-plus.md."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Settings
from lgrp.data.instance import Instance, Task
from lgrp.data.mix import Mix, Shares
from lgrp.methods.base import Method
from lgrp.model import statistics
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.losses import contrastive_loss, cosines
from lgrp.model.prototypes import class_means

SHARES = Shares(memory=0, reversed=0.15, pseudo=0.3)
TEMPERATURE = 1 / 12
MARKERS, WITH_MENTIONS = 2, 6  # vectors in z


class LgrpPlus(Method):
    PER_RELATION = ("means", "counts", "bonuses")
    FLOOR, UNIT = 0.22, 0.04  # whitened cosines are small

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.recipe = replace(self.recipe, min_train_epochs=1)
        # Of z, over all sentences ever trained on. The first task gives them their width.
        self.means: Tensor = nn.Buffer(torch.empty(0, 0))
        self.counts: Tensor = nn.Buffer(torch.empty(0))
        self.covariance: Tensor = nn.Buffer(torch.empty(0, 0))
        self.centre: Tensor = nn.Buffer(torch.empty(0))
        self.whitener: Tensor = nn.Buffer(torch.empty(0, 0))
        self.bonuses: Tensor = nn.Buffer(torch.empty(0))
        # z of the task and the memory, from `train` until `select_memory` has used it.
        self.witnessed: Tensor = nn.Buffer(torch.empty(0, 0))

    def features(self, instances: Sequence[Instance]) -> Tensor:
        return self._whitened(self._read(instances))

    def scores_of(self, features: Tensor) -> Tensor:
        return cosines(features, self._whitened(self.means)) + self.bonuses

    def floor_and_unit(self) -> tuple[float, float]:
        # The markers alone have a third of the directions, so all their cosines are larger.
        scale = 1.6 if len(self.covariance) == MARKERS * self.encoder.width else 1
        return scale * self.FLOOR, scale * self.UNIT

    def on_train(self, task: Task, settings: Settings) -> None:
        if not len(self.means):
            width = self.encoder.width * (WITH_MENTIONS if settings.plus.mentions else MARKERS)
            self.means, self.covariance = (self.means.new_zeros(n, width) for n in (0, width))
        fresh, witnesses = len(task.instances), [*task.instances, *self.memory]  # of the drift
        before = self._tune(task, witnesses, settings)
        after = self.witnessed = self._read(witnesses)
        old, carried, covariance = self.means, self.means, self.covariance
        if len(old) and settings.plus.carry:
            carried, covariance = statistics.carried(old, covariance, before, after, fresh)
        new = len(self.relations) - len(old)
        counts = functional.pad(self.counts, (0, new))
        self.means, self.covariance, self.counts = statistics.extended(
            functional.pad(carried, (0, 0, 0, new)),
            covariance,
            counts,
            after[:fresh],
            self.labels_of(task.instances),
        )
        self._whiten()
        # A carried mean fits its relation less well than a fresh one, and would lose sentences to
        # it. The further it has turned, the nearer its bonus comes to the setting.
        turned = 1 - functional.cosine_similarity(self._whitened(old), self._whitened(carried))
        bonuses = self.bonuses + turned.clamp(max=1) * (settings.plus.drift_bonus - self.bonuses)
        self.bonuses = functional.pad(bonuses, (0, new)) * counts / self.counts  # fresh rows: none

    def on_select_memory(self, task: Task, settings: Settings) -> None:
        """As LGRP's, without reading the task once more."""
        z, self.witnessed = self.witnessed, self.witnessed.new_empty(0, 0)
        place = {row: n for n, row in enumerate([*task.instances, *self.memory])}
        self.store_typical(task, settings, lambda rows: self._whitened(z[[place[r] for r in rows]]))

    def drop_wording(self) -> bool:
        """Keep the markers' statistics alone: the mentions' are sums of the names' embeddings."""
        width = MARKERS * self.encoder.width
        if len(self.covariance) == width:
            return False
        self.means, self.covariance = self.means[:, :width], self.covariance[:width, :width]
        self._whiten()
        return True

    def _whiten(self) -> None:
        # As if there were one more relation at zero, so that a single one has a direction too.
        self.centre = self.means.sum(0) / (len(self.means) + 1)
        self.whitener = statistics.whitener(self.covariance)

    def _whitened(self, z: Tensor) -> Tensor:
        return (z - self.centre) @ self.whitener

    def _tune(self, task: Task, witnesses: list[Instance], settings: Settings) -> Tensor:
        """Train the encoder on the task. Returns the witnesses' z from before."""
        own, encoder = settings.train, self.encoder
        mix = Mix(task, self.relations, self.memory, own, torch.initial_seed(), SHARES)
        schedule = self.recipe.for_train(own, len(mix.rows))
        # All batches are drawn first, so that the old encoder can read each sentence once.
        orders = (torch.randperm(len(mix.rows)) for _ in range(schedule.epochs))
        batches = [mix.batch(r.tolist()) for order in orders for r in order.split(own.batch_size)]
        shown, classes = zip(*(example for batch in batches for example in batch), strict=True)
        distinct = {row: n for n, row in enumerate(dict.fromkeys([*witnesses, *shown]))}
        before = self._read(list(distinct))
        previous = before[:, : MARKERS * encoder.width]
        places = encoder.tensor([distinct[row] for row in shown])
        present, labels = encoder.tensor(classes).unique(return_inverse=True)
        start = class_means(previous[places], labels, len(present))
        centre = start.mean(0)
        classifier = nn.Parameter(functional.normalize(start - centre))
        sizes = [len(batch) for batch in batches]
        steps = zip(batches, places.split(sizes), labels.split(sizes), strict=True)
        weight = settings.plus.feature_weight if len(self.means) else 0

        def losses_of(_: list[int]) -> Losses:
            batch, rows, gold = next(steps)
            outputs = encoder([encoder.tokenizer.sentence(instance) for instance, _ in batch])
            z = _normalised(outputs.unflatten(1, (MARKERS, -1)))
            dropped = functional.dropout(z - centre, own.dropout)
            moved = 1 - functional.cosine_similarity(z, previous[rows])
            found = {"classifier": contrastive_loss(dropped, classifier, gold, TEMPERATURE)}
            return found | ({"feature": weight * moved.mean()} if weight else {})

        self.fit(losses_of, len(mix.rows), schedule, [([classifier], schedule.classifier_rate)])
        return before[[distinct[row] for row in witnesses]]

    def _read(self, instances: Sequence[Instance]) -> Tensor:
        """z for each sentence."""
        return _normalised(self.encoder.read_mentions(instances))[:, : len(self.covariance)]


def _normalised(vectors: Tensor) -> Tensor:
    """Sentences x vectors x width as one row each, in which every vector counts alike."""
    return functional.layer_norm(vectors, vectors.shape[2:]).flatten(1)
