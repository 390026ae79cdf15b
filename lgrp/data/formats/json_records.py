"""The records of a JSON file: one a line, which streams, or an array, or indented objects."""

import ast
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from lgrp.data import limits
from lgrp.data.formats.records import TOO_DEEP, Records, at
from lgrp.errors import UserError

COMMENT = re.compile(r"\s*(?:#|//|```).*\n?")
COMMENT_LINES = re.compile(r"(?m)^[ \t]*(?:#|//|```).*")
START = re.compile(rf"(?>{COMMENT.pattern})*\s*(\{{|\[\s*([{{\]]|$))")  # "[E1] Ada" is not JSON
DOCUMENT = re.compile(r'\s*(\[|\{\s*"[^"]*"\s*:\s*\[\s*\{)')  # an array, or FewRel's arrays
MAX_LITERAL = 100_000  # characters: Python's parser takes a hundred times that in memory
NOT_SPACE = re.compile(r"\S")


def json_records(text: IO[str]) -> Records:
    lines = _numbered_lines(text)
    first = True
    for number, line in lines:
        if not line.strip():
            continue
        try:
            value = _parse_line(line)
        except (ValueError, RecursionError) as error:
            if not first:
                raise _broken(error, number) from error
            rest = text.read(limits.MAX_FILE_BYTES + 1)
            limits.check_size(len(rest))
            whole = "\n" * (number - 1) + line + COMMENT_LINES.sub("", rest)
            yield from _whole(whole)
            return
        yield from _unpacked(value, number)
        first = False


def _numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(limits.MAX_LINE + 1), ""), 1):
        if len(line) > limits.MAX_LINE and DOCUMENT.match(line):  # a whole file on one line
            line += "" if line.endswith("\n") else text.readline(limits.MAX_FILE_BYTES)
            limits.check_size(len(line))
        else:
            with at(f"line {number}"):
                limits.refuse_over(limits.MAX_LINE, len(line), "characters", "Split the record.")
        yield number, "\n" if COMMENT.match(line) else line


def _parse_line(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        if len(line) > MAX_LITERAL:
            raise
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
    if isinstance(error, RecursionError):
        return UserError(f"line {line}: {TOO_DEEP}")
    cause = (
        f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return UserError(f"line {line}: this is not valid JSON ({cause}). Mend or remove the line.")
