"""Label-guided relation prototype generation (Liu et al. 2024). See docs/method.md."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lgrp.config import Distill, Settings
from lgrp.data.instance import Instance, Task
from lgrp.data.mix import Mix, Shares
from lgrp.errors import UserError
from lgrp.methods.base import Method
from lgrp.model import losses
from lgrp.model.encoder import Encoder
from lgrp.model.fit import Losses
from lgrp.model.optimiser import Rates
from lgrp.model.prototypes import PrototypeAttention, mean_prototypes, rows_by_relation

CLASSIFIER_SCALE = 10  # the logit of a sentence that lies on its prototype


class Lgrp(Method):
    PER_RELATION = ("prototypes", "queries", "special_tokens")
    PER_SENTENCE = ("bank", "previous")
    FLOOR = 0.6

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.projection = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))  # eq. 1
        self.attention = PrototypeAttention(width)
        # A row for each relation: p_r, l_r, and its token where `label_tokens` is special.
        self.prototypes: Tensor = nn.Buffer(torch.empty(0, width))
        self.queries: Tensor = nn.Buffer(torch.empty(0, width))
        self.special_tokens: Tensor = nn.Buffer(torch.empty(0, dtype=torch.long))
        # A row for each stored sentence: its latest h, and h' from the previous task's model.
        self.bank: Tensor = nn.Buffer(torch.empty(0, width))
        self.previous: Tensor = nn.Buffer(torch.empty(0, width))

    def check(self, settings: Settings) -> None:
        heads, width = settings.build_prototypes.heads, self.encoder.width
        if width % heads:
            raise UserError(
                f"build_prototypes.heads: got {heads}. Use a divisor of the width, {width}."
            )

    @torch.no_grad()
    def features(self, instances: Sequence[Instance]) -> Tensor:
        features: Tensor = self.projection(self.encoder.read_sentences(instances))
        return features

    def memory_features(self) -> Tensor:
        return self.bank

    def scores_of(self, features: Tensor) -> Tensor:
        return losses.cosines(features, self.prototypes)

    def on_train(self, task: Task, settings: Settings) -> None:
        """Eq. 1 to 3: classify the task's sentences, some of them with their label appended."""
        own, encoder = settings.train, self.encoder
        self.previous = self.bank.clone()
        if own.label_tokens == "special":
            new = [encoder.add_token() for _ in self.relations[len(self.special_tokens) :]]
            self.special_tokens = torch.cat([self.special_tokens, encoder.tensor(new).long()])
        words = dict(zip((r.label for r in self.relations), self._label_tokens(), strict=True))
        mix = Mix(task, self.relations, self.memory, own, torch.initial_seed(), Shares())
        classifier = nn.Linear(encoder.width, mix.classes, bias=False).to(self.bank.device)
        if mix.memory:
            # Random rows for old relations would pull their sentences anywhere at first.
            start = functional.normalize(self.prototypes) * CLASSIFIER_SCALE / encoder.width**0.5
            classifier.weight.data[: len(start)] = start
        chance = own.infusion_probability if own.label_infusion else 0

        def losses_of(rows: list[int]) -> Losses:
            instances, classes = zip(*mix.batch(rows), strict=True)
            infused = (torch.rand(len(instances)) < chance).tolist()
            batch = [
                encoder.tokenizer.sentence(instance, words[instance.relation] if add else ())
                for instance, add in zip(instances, infused, strict=True)
            ]
            logits = classifier(self.projection(functional.dropout(encoder(batch), own.dropout)))
            return {"classifier": functional.cross_entropy(logits, encoder.tensor(classes))}

        heads: Rates = [
            (self.projection.parameters(), own.projection_learning_rate),
            (classifier.parameters(), own.classifier_learning_rate),
        ]
        self.fit(losses_of, len(mix.rows), self.recipe.for_train(own, len(mix.rows)), heads)

    @torch.no_grad()
    def on_build_prototypes(self, task: Task, settings: Settings) -> None:
        """Eq. 4 to 7, from the memory and the labels as the encoder reads them now."""
        self.bank = self.features(self.memory)
        self.queries = self.encoder.read_labels(self._label_tokens())
        rows, present = rows_by_relation(self.labels_of(self.memory), len(self.relations))
        self.prototypes = self._pool(self.bank[rows], present, settings)

    @torch.no_grad()
    def memory_weights(self, settings: Settings) -> Tensor | None:
        own = settings.build_prototypes
        if own.pooling == "mean":
            return None
        rows, present = rows_by_relation(self.labels_of(self.memory), len(self.relations))
        weights = self.attention.weights(self.queries, self.bank[rows], present, own.heads)
        return weights.mean(1)[present][rows[present].argsort()]

    def on_replay(self, task: Task, settings: Settings) -> None:
        """Eq. 8: draw the stored sentences to their prototypes."""
        epochs = settings.replay.epochs
        epochs = self.recipe.replay_epochs if epochs is None else epochs
        self._rehearse(task, settings, epochs, distill=None)

    def on_distill(self, task: Task, settings: Settings) -> None:
        """Eq. 9 to 16: the same, while old features stay put and hard pairs are moved."""
        own = settings.distill
        epochs = self.recipe.distill_epochs if own.epochs is None else own.epochs
        self._rehearse(task, settings, epochs, own if own.multi_similarity else None)

    def _rehearse(
        self, task: Task, settings: Settings, epochs: int, distill: Distill | None
    ) -> None:
        if not len(self.previous) or epochs == 0:  # the first task has nothing to forget
            return
        own, encoder, attention = settings.replay, self.encoder, self.attention
        labels = self.labels_of(self.memory)
        grouped, present = rows_by_relation(labels, len(self.relations))

        def losses_of(row_list: list[int]) -> Losses:
            rows = encoder.tensor(row_list)
            outputs = encoder([encoder.tokenizer.sentence(self.memory[r]) for r in row_list])
            h = self.projection(functional.dropout(outputs, settings.train.dropout))
            prototypes = self._pool(self.bank[grouped], present, settings)
            found = {
                "contrastive": losses.contrastive_loss(h, prototypes, labels[rows], own.temperature)
            }
            if distill:
                found |= self._distillation_losses(h, rows, labels, distill)
            self.bank = self.bank.index_copy(0, rows, h.detach())
            return found

        mixers = nn.ModuleList([attention.value, attention.output, attention.norm])
        heads: Rates = [
            (self.projection.parameters(), own.projection_learning_rate),
            ([attention.query.weight, attention.key.weight], own.query_learning_rate),
            (mixers.parameters(), own.value_learning_rate),
        ]
        self.fit(losses_of, len(self.memory), self.recipe.for_replay(own, epochs), heads)
        self.on_build_prototypes(task, settings)

    def _distillation_losses(self, h: Tensor, rows: Tensor, labels: Tensor, own: Distill) -> Losses:
        old = len(self.previous)  # new sentences stand at the end of the memory
        moved = losses.feature_loss(h, self.previous[rows.clamp(max=old - 1)], rows < old)
        # Pairs are formed with the whole bank: a batch alone has almost no positives.
        similarity = losses.cosines(h, self.bank)
        same = labels[rows, None] == labels
        itself = rows[:, None] == torch.arange(len(labels), device=rows.device)
        pairs = losses.mine_pairs(similarity, same & ~itself, ~same, own.margin)
        hard = losses.multi_similarity_loss(similarity, *pairs, own.alpha, own.beta, own.threshold)
        return {"feature": own.feature_weight * moved, "multi_similarity": own.pair_weight * hard}

    def _pool(self, features: Tensor, present: Tensor, settings: Settings) -> Tensor:
        own = settings.build_prototypes
        if own.pooling == "mean":
            return mean_prototypes(features, present)
        prototypes: Tensor = self.attention(self.queries, features, present, own.heads)
        return prototypes

    def _label_tokens(self) -> list[list[int]]:
        if len(self.special_tokens):
            return [[token] for token in self.special_tokens.tolist()]
        return [self.encoder.tokenizer.name_of(relation) for relation in self.relations]
