"""The largest input that is read. Each is far above real use; docs/formats.md states them."""

from lgrp.errors import UserError

MAX_FILE_BYTES = 500_000_000  # of what is read whole
MAX_LINE = 10_000_000  # characters of a JSON line
MAX_TEXT = 1_000_000  # characters
MAX_LABEL = 1_000  # characters
MAX_ENTITIES = 2_000  # in a text
MAX_RELATIONS = 2_000  # in a model


def refuse_over(limit: int, found: int, what: str, remedy: str) -> None:
    if found > limit:
        raise UserError(f"more than {limit:,} {what}, which is the limit. {remedy}")


def check_size(size: int) -> None:
    refuse_over(MAX_FILE_BYTES, size, "bytes", "Split the file.")


def check_entities(count: int) -> None:
    refuse_over(MAX_ENTITIES, count, "entities in one text", "Split the text.")


def check_relations(count: int) -> None:
    refuse_over(MAX_RELATIONS, count, "relations", "Is the right column the label?")
