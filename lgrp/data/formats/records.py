"""What the readers share: errors that name their place, and typed fields."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Annotated, Any, TypeVar

from charset_normalizer import from_bytes
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from lgrp.data.limits import MAX_ENTITIES, MAX_FILE_BYTES, MAX_TEXT, check_size
from lgrp.errors import UserError

Records = Iterator[tuple[str, Any]]  # each with its place: "line 3", "record 12"
Text = Annotated[str, Field(max_length=MAX_TEXT)]
FEW = Field(max_length=MAX_ENTITIES)  # for a text's list of entities
Id = int | str | None
Label = Annotated[str | None, BeforeValidator(lambda v: str(v) if type(v) is int else v)]

TOO_DEEP = "this is nested too deeply: the limit is about 900 levels."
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
        if problem["type"] in ("too_long", "string_too_long"):
            raise UserError(f"{field}: {problem['msg']}: that is the limit.") from error
        got = str(problem["input"])[:40]
        raise UserError(f"{field}: got {got!r}. {problem['msg']}.") from error


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from error


def read_text(binary: IO[bytes]) -> str:
    """All of a file, which is then closed."""
    with binary:
        content = binary.read(MAX_FILE_BYTES + 1)
    check_size(len(content))
    return _decode(content)


def _decode(content: bytes) -> str:
    with suppress(UnicodeDecodeError):  # a guess can take valid UTF-8 for Windows-1252
        return content.decode("utf-8-sig")
    match = from_bytes(content, threshold=0.5, cp_isolation=["utf_16", "cp1252"]).best()
    if match is None:
        raise UserError("this is not a text file in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")
