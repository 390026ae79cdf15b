"""The records of a JSON file: one a line, which streams, or an array, or indented objects."""

import ast
import json
import re
from collections.abc import Iterable
from typing import Any

from lgrp.data.formats.records import Records
from lgrp.errors import UserError

COMMENT = re.compile(r"\s*(?:#|//|```).*\n?")
START = re.compile(rf"(?>{COMMENT.pattern})*\s*(\{{|\[\s*([{{\]]|$))")  # "[E1] Ada" is not JSON
NOT_SPACE = re.compile(r"\S")


def json_records(stream: Iterable[str]) -> Records:
    lines = enumerate(("\n" if COMMENT.match(line) else line for line in stream), 1)
    first = True
    for number, line in lines:
        if not line.strip():
            continue
        try:
            value = _parse_line(line)
        except (ValueError, RecursionError) as error:
            if not first:
                raise _broken(error, number) from error
            yield from _whole("\n" * (number - 1) + line + "".join(rest for _, rest in lines))
            return
        yield from _unpacked(value, number)
        first = False


def _parse_line(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        try:  # OpenNRE's lines are Python literals. This reads them and runs nothing.
            return ast.literal_eval(line.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError):
            raise error from None


def _whole(text: str) -> Records:
    position, line = 0, 1
    while match := NOT_SPACE.search(text, position):
        try:
            value, end = json.JSONDecoder().raw_decode(text, match.start())
        except (ValueError, RecursionError) as error:
            raise _broken(error, getattr(error, "lineno", line)) from error
        yield from _unpacked(value, line + text.count("\n", position, match.start()))
        position, line = end, line + text.count("\n", position, end)


def _unpacked(value: Any, line: int) -> Records:
    if isinstance(value, list):
        yield from ((f"record {number}", item) for number, item in enumerate(value, 1))
    else:
        yield f"line {line}", value


def _broken(error: Exception, line: int) -> UserError:
    cause = (
        f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return UserError(f"line {line}: this is not valid JSON ({cause}). Mend or remove the line.")
