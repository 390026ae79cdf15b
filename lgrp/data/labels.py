"""Labels as people spell them: which are the same, which mean "none", and their words."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml

from lgrp.data.formats.records import Fields, at, fields, read_text
from lgrp.data.instance import NEGATIVE, Relation
from lgrp.errors import UserError

NEGATIVE_LABELS = (NEGATIVE, "NA", "N/A", "Other", "Others", "None", "undefined")
ABBREVIATIONS = {"per:": "person ", "org:": "organization ", "stateorprovince": "state or province"}


def key_of(label: str) -> str:
    """Letter case, Unicode form and the kind of gap between words don't make another relation."""
    return re.sub(r"[\s_-]+", " ", normalize("NFKC", label).casefold()).strip()


def words_of(label: str) -> str:
    """`per:date_of_birth` is "person date of birth", and `foundedBy` is "founded by"."""
    words = label
    for short, long in ABBREVIATIONS.items():
        words = re.sub(rf"\b{short}", long, words)
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", words)
    words = re.sub(r"[\s_:./#-]+", " ", words if words[:1] == "/" else words.replace("/", " or "))
    return words.strip().lower() or label


class Spellings:
    """Maps every spelling of a label to the first one seen, and negative labels to `NEGATIVE`."""

    def __init__(self, known: Iterable[str], negatives: Iterable[str] = ()) -> None:
        self.first = {key_of(label): NEGATIVE for label in (*NEGATIVE_LABELS, *negatives)}
        for label in known:
            if self(label) != label:
                raise UserError(
                    f"{label!r} is one of this model's relations, not a negative. Forget it first."
                )

    def __call__(self, label: str) -> str:
        return self.first.setdefault(key_of(label), label)


class About(Fields):
    name: str | None = None
    description: str | None = None
    symmetric: bool | None = None


def parse_descriptions(given: Any) -> dict[str, About]:
    """Each label maps to a name, to [name, description] as in FewRel, or to `About`'s fields."""
    if not isinstance(given, Mapping):
        raise UserError("expected a label and its name on each line, as in `P177: crosses`.")
    parsed = {}
    for label, about in given.items():
        about = [about] if isinstance(about, str) else about
        if isinstance(about, list):
            about = dict(zip(("name", "description"), about, strict=False))
        with at(str(label)):
            parsed[key_of(str(label))] = about if isinstance(about, About) else fields(About, about)
    return parsed


def read_descriptions(file: Path) -> dict[str, About]:
    with at(str(file)):
        try:
            # The base loader keeps every label as text: `no` is not false, nor `010` eight.
            return parse_descriptions(yaml.load(read_text(file.open("rb")), yaml.BaseLoader))
        except (OSError, yaml.YAMLError, RecursionError) as error:
            raise UserError(f"can't be read as YAML or JSON: {error}") from error


def described(relation: Relation, descriptions: Mapping[str, About]) -> Relation:
    about = descriptions.get(key_of(relation.label), About())
    return replace(relation, **{field: v for field, v in about if v not in (None, "")})
