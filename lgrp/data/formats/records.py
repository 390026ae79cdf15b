"""What the readers share: errors that name their place, typed fields, and finding mentions."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from charset_normalizer import from_bytes
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from lgrp.data.instance import Span
from lgrp.errors import UserError

Records = Iterator[tuple[str, Any]]  # each with its place: "line 3", "record 12"
Id = int | str | None
Label = Annotated[str | None, BeforeValidator(lambda v: str(v) if type(v) is int else v)]

HOW_TO_SUPPLY = (
    'lgrp does not find entities. Supply them as in {"text": "Ada founded Acme.", "head": "Acme", '
    '"tail": "Ada"}, list them under "entities", or mark them: <e1>Acme</e1>, <e2>Ada</e2>.'
)


class Fields(BaseModel):
    """A record's fields, in any letter case. Others are ignored."""

    model_config = ConfigDict(extra="ignore")


F = TypeVar("F", bound=Fields)


def fields(kind: type[F], record: Any) -> F:
    if not isinstance(record, Mapping):
        raise UserError(f"expected an object with named fields, not {str(record)[:40]!r}")
    try:
        return kind.model_validate({str(k).strip().lower(): v for k, v in record.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            raise UserError(f"{field}: this field is missing. Add it.") from error
        got = str(problem["input"])[:40]
        raise UserError(f"{field}: got {got!r}. {problem['msg']}.") from error


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from error


def decode(content: bytes) -> str:
    match = from_bytes(content, threshold=0.5, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise UserError("this is not a text file in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


def lookup(table: Mapping[Any, Span], key: Any, field: str) -> Span:
    if key not in table:
        raise UserError(f"{field}: no entity has the id {key!r}. Add it, or remove the relation.")
    return table[key]


def same_words(one: str, other: str) -> bool:
    return "".join(one.casefold().split()) == "".join(other.casefold().split())


def from_utf16(text: str, offset: int) -> int:
    """JavaScript counts an emoji as two."""
    units = text.encode("utf-16-le", "surrogatepass")
    if not 0 <= 2 * offset <= len(units):
        return -1
    return len(units[: 2 * offset].decode("utf-16-le", "ignore"))


def locate(text: str, field: str, name: str | None, start: int | None, end: int | None) -> Span:
    """A mention from its offsets, its text, or both, which must then agree."""
    if start is None:
        if end is not None or not (name and name.strip()):
            raise UserError(f"{field}: give the mention's text, or its start and end offsets.")
        return _search(text, field, name.strip())
    if end is None and not name:
        raise UserError(f"{field}: a start offset needs an end offset or the mention's text.")

    def readings() -> Iterator[Span]:
        yield Span(start, start + len(name or "") if end is None else end)
        if name:
            first = from_utf16(text, start)
            yield Span(first, first + len(name) if end is None else from_utf16(text, end))

    for span in readings():
        found = text[span.start : span.end]
        inside = 0 <= span.start < span.end <= len(text) and found.strip()
        if inside and (not name or same_words(found, name)):
            return span
    span = next(readings())
    raise UserError(
        f"{field}: the offsets don't match: {span.start} to {span.end} selects "
        f"{text[span.start : span.end][:60]!r} in a text of {len(text)} characters"
        f"{f', not {name!r}' if name else ''}. Count characters from 0, with the end exclusive."
    )


def _search(text: str, field: str, name: str) -> Span:
    words = r"\s+".join(map(re.escape, name.split()))
    # Whole words first: "Ada" is not in "Adams". Scripts without spaces have no such edges.
    whole = rf"(?<!\w){words}(?!\w)"
    for pattern in (whole, f"(?i){whole}", words, f"(?i){words}"):
        found = [Span(*match.span()) for match in re.finditer(pattern, text)]
        if len(found) == 1:
            return found[0]
        if found:
            starts = ", ".join(str(span.start) for span in found[:5])
            raise UserError(
                f"{field}: {name!r} occurs {len(found)} times in the text (at {starts}). "
                "Give its start and end offsets."
            )
    raise UserError(f"{field}: {name!r} does not occur in the text. Spell it as the text does.")
