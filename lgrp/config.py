"""Every setting, typed and checked. `params.yaml` has the same keys and defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.functional_validators import BeforeValidator
from pydantic_core import ErrorDetails

from lgrp.errors import UserError

DEMO_DIR = "data/demo"
THRESHOLD = 0.5  # an `Extractor` answers a relation that is likelier right than wrong

# YAML 1.1 reads 2e-5 as a string.
Number = Annotated[float, BeforeValidator(lambda v: float(v) if isinstance(v, str) else v)]
Positive = Annotated[Number, Field(gt=0)]
Weight = Annotated[Number, Field(ge=0)]
Rate = Annotated[Number, Field(gt=0, lt=1)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Tasks(Section):
    """DVC has no arithmetic, so the chain of tasks is spelled out."""

    last: str = "t4"
    prev: dict[str, str] = {"t1": "t0", "t2": "t1", "t3": "t2", "t4": "t3"}

    @model_validator(mode="after")
    def _is_a_chain(self) -> Self:
        chain = {f"t{n + 1}": f"t{n}" for n in range(len(self.prev))}
        if not chain or self.prev != chain or self.last != f"t{len(chain)}":
            raise ValueError(
                "the tasks must form a chain, as in {last: t2, prev: {t1: t0, t2: t1}}; "
                "-S 'tasks=${schedules.k10}' takes one from `schedules`"
            )
        return self

    @property
    def names(self) -> list[str]:
        return [f"t{n + 1}" for n in range(len(self.prev))]


class Split(Section):
    sentences: Count | None = None


class PrepareEncoder(Section):
    frozen_layers: Natural = 0


class Train(Section):
    epochs: Count | None = None
    learning_rate: Rate | None = None
    projection_learning_rate: Rate = 3e-4
    classifier_learning_rate: Rate = 1e-3
    batch_size: Count = 32
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0.2
    label_infusion: bool = True
    infusion_probability: Fraction = 0.1
    label_tokens: Literal["words", "special"] = "words"
    balance: bool = False
    memory_share: Fraction | None = None
    pseudo_share: Fraction | None = None
    reversed_share: Annotated[Number, Field(ge=0, le=0.5)] | None = None
    stray_share: Annotated[Number, Field(ge=0, le=0.5)] = 0.0


class SelectMemory(Section):
    restarts: Count = 10


class BuildPrototypes(Section):
    pooling: Literal["attention", "mean"] = "attention"
    heads: Count = 8


class Replay(Section):
    epochs: Natural | None = None
    learning_rate: Rate | None = None
    projection_learning_rate: Rate = 3e-4
    classifier_learning_rate: Rate = 1e-3
    query_learning_rate: Rate = 1e-4
    value_learning_rate: Rate = 1e-4
    batch_size: Count = 32
    temperature: Positive = 0.1


class Distill(Section):
    epochs: Natural | None = None
    multi_similarity: bool = True
    feature_weight: Weight = 1.0
    pair_weight: Weight = 1.0
    alpha: Positive = 2.0
    beta: Positive = 40.0
    threshold: Fraction = 0.5
    margin: Fraction = 0.1


class Plus(Section):
    mentions: bool = True
    carry: bool = True
    drift_bonus: Weight = 0.05
    feature_weight: Weight = 1.0


class Evaluate(Section):
    split: Literal["test", "validation"] = "test"
    int8: bool = True


class Track(Section):
    experiment: Name = "lgrp"
    record: bool = False


class Settings(Section):
    dataset: Literal["demo", "fewrel", "tacred", "custom"] = "demo"
    data_dir: Name = DEMO_DIR
    method: Name = "lgrp"
    encoder: Name = "sentence-transformers/all-MiniLM-L6-v2"
    memory_size: Count = 10
    order: Annotated[int, Field(ge=0, le=4)] = 0
    seed: Natural = 0
    tasks: Tasks = Tasks()
    split: Split = Split()
    prepare_encoder: PrepareEncoder = PrepareEncoder()
    train: Train = Train()
    select_memory: SelectMemory = SelectMemory()
    build_prototypes: BuildPrototypes = BuildPrototypes()
    replay: Replay = Replay()
    distill: Distill = Distill()
    plus: Plus = Plus()
    evaluate: Evaluate = Evaluate()
    track: Track = Track()
    schedules: dict[str, Tasks] = Field(default={}, exclude=True)  # only there to be copied

    @model_validator(mode="after")
    def _split_exists(self) -> Self:
        if self.dataset == "tacred" and self.evaluate.split == "validation":
            raise ValueError("evaluate.split: TACRED's protocol has no validation set; use test")
        return self

    @model_validator(mode="after")
    def _special_tokens_can_learn(self) -> Self:
        if self.train.label_tokens == "special" and self.prepare_encoder.frozen_layers:
            raise ValueError("train.label_tokens: special tokens can't learn under frozen layers")
        return self


def public_name(name: str) -> str:
    """A folder's own name, or a hub name as it is: records and models get shared."""
    return Path(name).name if Path(name).is_absolute() or name.startswith(".") else name


def parse_settings(values: Any) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise UserError("\n".join(map(_explain, error.errors()))) from error


def _explain(problem: ErrorDetails) -> str:
    path = [str(part) for part in problem["loc"]]
    key, message = ".".join(path), problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        section: Any = Settings
        for name in path[:-1]:
            section = Tasks if "schedules" in path else section.model_fields[name].annotation
        known = list(section.model_fields)
        choices = ", ".join(get_close_matches(path[-1], known, n=1) or known)
        return f"{key}: no such setting. Remove it, or use: {choices}."
    if problem["type"] == "model_type":
        message = "Input should be a mapping of settings, as in the original params.yaml"
    if not key:
        return f"{message}."
    if message.startswith("could not convert string to float"):
        message = "Input should be a number"
    return f"{key}: got {problem['input']!r}. {message[0].upper()}{message[1:]}."
