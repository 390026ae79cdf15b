"""Label Studio's JSON export: submitted annotations only, never predictions or drafts."""

from collections.abc import Iterator
from typing import Any, Literal

from lgrp.data.formats.mentions import locate, lookup
from lgrp.data.formats.records import Fields, Id, fields
from lgrp.data.instance import Entities, Instance, Span
from lgrp.data.limits import check_entities
from lgrp.errors import UserError


class Value(Fields):
    start: int | None = None
    end: int | None = None
    text: Any = None  # a list in the results of other controls


class Result(Fields):
    type: str
    id: Id = None
    to_name: str | None = None
    value: Value = Value()
    from_id: Id = None
    to_id: Id = None
    direction: Literal["right", "left", "bi"] = "right"
    labels: list[str] | None = None


class Annotation(Fields):
    result: list[Result] = []
    was_cancelled: bool = False


class Task(Fields):
    data: dict[str, Any]
    annotations: list[Annotation] = []
    id: Id = None


def read(record: Any) -> Iterator[Instance | Entities]:
    task = fields(Task, record)
    pairs: list[Instance] = []
    unlinked = None
    for annotation in task.annotations:
        regions = [result for result in annotation.result if result.value.start is not None]
        if annotation.was_cancelled or not regions:
            continue
        check_entities(len(regions))
        text, spans = _place(task.data, regions)
        unlinked = Entities(text, list(spans.values()), task.id)
        for link in (result for result in annotation.result if result.type == "relation"):
            head, tail = lookup(spans, link.from_id, "from_id"), lookup(spans, link.to_id, "to_id")
            for label in link.labels or [""]:
                pair = Instance(text, head, tail, label, task.id)
                pairs += [pair] if link.direction != "left" else []
                pairs += [pair.swapped()] if link.direction != "right" else []
    yield from dict.fromkeys(pairs)  # annotators who agree give one pair
    if unlinked and not pairs:
        yield unlinked


def _place(data: dict[str, Any], regions: list[Result]) -> tuple[str, dict[Id, Span]]:
    """The project names the text's key, so take the first under which the spans fit."""
    keys = [key for key, value in data.items() if isinstance(value, str)]
    keys.sort(key=lambda key: (key != regions[0].to_name, key != "text", -len(data[key])))
    errors = []
    for key in keys:
        try:
            return data[key], {region.id: _span(data[key], region) for region in regions}
        except UserError as error:
            errors.append(error)
    raise errors[0] if errors else UserError("data: no text was found. Export the tasks as JSON.")


def _span(text: str, region: Result) -> Span:
    value = region.value
    name = value.text if isinstance(value.text, str) else None
    if name and name not in text:
        name = name.replace("\\n", "\n")  # a line break in a span may be exported escaped
    return locate(text, f"span {region.id}", name, value.start, value.end)
