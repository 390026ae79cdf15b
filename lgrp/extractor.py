"""A model that learns relations a few at a time, and names them in new text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, Self

from torch import Tensor

from lgrp import model_folder
from lgrp.config import THRESHOLD, Settings, parse_settings, public_name
from lgrp.data.cleaning import choose_check, clean, either_way
from lgrp.data.formats import lines
from lgrp.data.instance import NEGATIVE, Instance, Relation, Task, by_relation
from lgrp.data.labels import Spellings, described, parse_descriptions, words_of
from lgrp.data.limits import check_relations
from lgrp.decision import Decision
from lgrp.errors import UserError
from lgrp.evaluation.lesson import Lesson
from lgrp.evaluation.scores import score_answers
from lgrp.methods import method_class
from lgrp.methods.base import PHASES
from lgrp.model.encoder import Encoder
from lgrp.model.hardware import Hardware
from lgrp.model.losses import cosines
from lgrp.model.pretrained import fetch_pretrained
from lgrp.model_folder import Contents

# Where a user's needs differ from the paper's experiment; docs/own-data.md says why.
ENCODER = "bert-base-uncased"
MEMORY_SIZE = 100
SECTIONS: dict[str, dict[str, Any]] = {
    "train": {"balance": True, "memory_share": 0.25, "reversed_share": 0.2, "stray_share": 0.1},
    # A memory this large is slow to pass over, and training has already mixed it in.
    "replay": {"epochs": 0},
    "distill": {"epochs": 1},
}

PREDICT_BATCH = 512
NEAREST = 3


@dataclass(frozen=True)
class Prediction:
    instance: Instance = field(repr=False)
    relation: str | None  # None where `score` is under the threshold
    score: float  # the probability that `best` is right
    best: str = field(repr=False)  # the best-fitting relation, however badly it fits
    top: list[tuple[str, float]] = field(default_factory=list, repr=False)
    nearest: list[tuple[Instance, float]] = field(default_factory=list, repr=False)

    def as_line(self) -> dict[str, Any]:
        line = self.instance.as_line() | {"relation": self.relation, "score": round(self.score, 6)}
        if self.top:
            line["top"] = [{"relation": label, "score": round(p, 6)} for label, p in self.top]
        if self.nearest:
            line["nearest"] = [i.as_line() | {"similarity": round(s, 4)} for i, s in self.nearest]
        return line


class Extractor:
    def __init__(
        self,
        encoder: str | Path = ENCODER,
        method: str = "lgrp",
        memory_size: int = MEMORY_SIZE,
        seed: int = 0,
        device: str = "auto",
        int8: bool = True,
        **sections: Mapping[str, Any],
    ) -> None:
        """A model that knows nothing. `sections` change settings: `train={"epochs": 2}`."""
        values = {"encoder": public_name(str(encoder)), "method": method, "seed": seed, **sections}
        values |= {name: own | dict(sections.get(name, {})) for name, own in SECTIONS.items()}
        settings = parse_settings(values | {"memory_size": memory_size})
        kind, hardware = method_class(method), Hardware.detect(device, int8)
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            fetch_pretrained(str(encoder), Path(scratch, "encoder"))
            opened = Encoder(Path(scratch, "encoder"), hardware)
        new = kind.new(opened, seed, settings.prepare_encoder.frozen_layers)
        new.check(settings)
        self.contents = Contents(settings, new)

    @classmethod
    def of(cls, contents: Contents) -> Self:
        extractor = cls.__new__(cls)
        extractor.contents = contents
        return extractor

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto", int8: bool = True) -> Self:
        return cls.of(model_folder.load(Path(folder), Hardware.detect(device, int8)))

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """To a new folder, or over an earlier state of this model; over another, only if asked."""
        self._decision()
        model_folder.save(self.contents, Path(folder), overwrite)

    @property
    def relations(self) -> list[str]:
        return [r.label for r in self.contents.method.relations if r.label != NEGATIVE]

    def change_settings(self, **changes: Any) -> None:
        """Set `memory_size` or `seed` for what is learned from now on."""
        before = self.contents.settings
        if "encoder" in changes:
            changes["encoder"] = public_name(changes["encoder"])
        after = parse_settings(before.model_dump() | changes)
        for key in ("encoder", "method", "prepare_encoder.frozen_layers"):
            if (own := attrgetter(key)(before)) != attrgetter(key)(after):
                raise UserError(
                    f"{key}: this model uses {own}, which can't change. "
                    "Leave the option out, or start a new model."
                )
        self.contents.settings = after

    def learn(
        self,
        instances: Iterable[Instance],
        *,
        descriptions: Mapping[str, Any] | None = None,
        negatives: Sequence[str] = (),
        hold_out: bool = True,
        epochs: int | None = None,
    ) -> Lesson:
        """Learn new relations, or more of known ones, from labelled instances."""
        model, method = self.contents, self.contents.method
        if method.relations:
            self._check_teachable()
        settings, about = self._settings_with(epochs), parse_descriptions(descriptions or {})
        cleaned = clean(instances, Spellings(self.relations, [*model.negatives, *negatives]))
        check_relations(len({*self.relations, *by_relation(cleaned.instances)} - {NEGATIVE}))
        if not self.relations and all(row.relation == NEGATIVE for row in cleaned.instances):
            raise UserError("No relations were found: a first lesson needs more than negatives.")
        held_out = choose_check(cleaned.instances, model.check, method.memory) if hold_out else []
        # A pair that was called unrelated, and now has a relation, loses its old label.
        related = {row.pair for row in cleaned.instances if row.relation != NEGATIVE}

        def still_right(row: Instance) -> bool:
            return row.relation != NEGATIVE or row.pair not in related

        check = [*filter(still_right, model.check), *held_out]
        unseen = set(map(either_way, check))
        rows = [row for row in cleaned.instances if either_way(row) not in unseen]
        if not rows:
            raise UserError("Nothing to learn: there are no examples but the model's check set.")

        known = {r.label: described(r, about) for r in method.relations}
        groups, before = by_relation(rows), model.recall
        with method.undone_on_error():
            method.keep_memory(still_right)
            method.relations = [known[relation.label] for relation in method.relations]
            relations = [known.get(g) or described(Relation(g, words_of(g)), about) for g in groups]
            task = Task(1 + sum("learned" in event for event in model.history), relations, rows)
            for phase in PHASES:
                method.run_phase(phase, task, settings)
            self.calibrate(check)
        model.negatives = list(dict.fromkeys([*model.negatives, *negatives]))
        trained = {label: len(group) for label, group in groups.items()}
        model.history.append({"date": date.today().isoformat(), "learned": trained})
        return Lesson(cleaned, trained, list(known), before, model_folder.describe(model))

    def forget(self, relation: str) -> None:
        """Remove a relation and its stored sentences. The encoder's weights stay as they are."""
        model = self.contents
        self._check_teachable()
        label = self._spellings()(relation)
        if label not in [known.label for known in model.method.relations]:
            raise UserError(
                f"No relation {relation!r}. This model has: {', '.join(self.relations)}."
            )
        if self.relations == [label]:
            raise UserError(f"{label!r} is this model's only relation. Delete the folder instead.")
        with model.method.undone_on_error():
            model.method.keep_memory(lambda row: row.relation != label)
            self.calibrate([row for row in model.check if row.relation != label])
        model.history.append({"date": date.today().isoformat(), "forgot": label})

    def calibrate(self, check: list[Instance]) -> None:
        """Make `check`, which was not trained on, the check set, and fit the scores to it."""
        model, method = self.contents, self.contents.method
        features = method.features([instance.cropped() for instance in check])
        model.check, model.decision = check, Decision.fit(method, check, features)
        hits: dict[str, list[bool]] = {}
        for answer in self._answers(check, features):
            gold = str(answer.instance.relation)
            hits.setdefault(gold, []).append((answer.relation or NEGATIVE) == gold)
        model.recall = {label: round(100 * fmean(found), 1) for label, found in hits.items()}

    def predict(self, text: str, head: Any, tail: Any, **options: Any) -> Prediction:
        """A mention is its text, or (start, end). The options are `predict_all`'s."""
        [pair] = lines.read({"text": text, "head": head, "tail": tail})
        assert isinstance(pair, Instance)
        return next(self.predict_all([pair], **options))

    def predict_all(
        self,
        instances: Iterable[Instance],
        *,
        threshold: float = THRESHOLD,
        top_k: int = 0,
        explain: bool = False,
    ) -> Iterator[Prediction]:
        """A prediction for each instance, in order, holding only one batch at a time."""
        self._decision()
        method, remaining = self.contents.method, iter(instances)
        stored = method.memory_features() if explain else None
        while batch := list(islice(remaining, PREDICT_BATCH)):
            features = method.features([instance.cropped() for instance in batch])
            yield from self._answers(batch, features, threshold, top_k, stored)

    def evaluate(
        self, instances: Iterable[Instance], threshold: float = THRESHOLD
    ) -> dict[str, Any]:
        spelling, answers = self._spellings(), []
        gold: list[str] = []
        for prediction in self.predict_all(instances, threshold=threshold):
            if not prediction.instance.relation:
                raise UserError(f"example {len(gold) + 1} has no relation to compare with.")
            gold.append(spelling(prediction.instance.relation))
            answers.append(prediction.relation or NEGATIVE)
        return score_answers(gold, answers, self.relations)

    def _answers(
        self,
        batch: Sequence[Instance],
        features: Tensor,
        threshold: float = THRESHOLD,
        top_k: int = 0,
        stored: Tensor | None = None,
    ) -> Iterator[Prediction]:
        method, decision, labels = self.contents.method, self._decision(), self.relations
        chances = decision.probabilities(method, features)[:, decision.is_relation]
        best = chances.topk(min(max(top_k, 1), len(labels)))
        for row, instance in enumerate(batch):
            top = [(labels[i], p) for p, i in zip(*(b[row].tolist() for b in best), strict=True)]
            label, score = top[0]
            relation = label if score >= threshold else None
            answer = Prediction(instance, relation, score, label, top[:top_k])
            if stored is not None:
                near = cosines(features[row], stored).topk(min(NEAREST, len(stored)))
                pairs = zip(near.indices.tolist(), near.values.tolist(), strict=True)
                answer = replace(answer, nearest=[(method.memory[i], s) for i, s in pairs])
            yield answer

    def _decision(self) -> Decision:
        if self.contents.decision:
            return self.contents.decision
        raise UserError("This model has learned nothing yet. Call learn() first.")

    def _check_teachable(self) -> None:
        self._decision()
        if not self.contents.method.memory:
            raise UserError(
                "This model has no stored sentences, so it would forget what it knows. If it was "
                "exported, change the original; if its method is finetune, start a new model."
            )

    def _spellings(self) -> Spellings:
        return Spellings(self.relations, self.contents.negatives)

    def _settings_with(self, epochs: int | None) -> Settings:
        values = self.contents.settings.model_dump()
        values["train"] |= {} if epochs is None else {"epochs": epochs}
        return parse_settings(values)
