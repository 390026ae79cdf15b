"""CSV and TSV, with our columns or DeepKE's, turned into our own records."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from lgrp.data.formats.records import Records
from lgrp.errors import UserError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # rows: titles and notes may stand above it
ALIASES = {"sentence": "text", "label": "relation", "head_offset": "head_start"}
ALIASES |= {"tail_offset": "tail_start"}
MENTION_COLUMNS = {"text": "", "start": "_start", "end": "_end"}
COLUMNS = {"text", "relation", "id"} | {
    role + ending for role in ("head", "tail") for ending in MENTION_COLUMNS.values()
}
NO_HEADER = "no header row was found. Name the columns text, head, tail and relation."


def separator(text: str) -> str | None:
    """The separator under which a header row appears, if the text is a table."""
    for line in islice(io.StringIO(text, newline=None), HEADER_WITHIN):
        for candidate in SEPARATORS:
            if _header(line.split(candidate)):
                return candidate
    return None


def _header(cells: list[str]) -> list[str] | None:
    names = [re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower()) for cell in cells]
    names = [ALIASES.get(name, name) if ALIASES.get(name) not in names else "" for name in names]
    has = {name.partition("_")[0] for name in names if name in COLUMNS}
    return names if has >= {"text", "head", "tail"} else None


def records(text: str) -> Records:
    delimiter = separator(text)
    if delimiter is None:
        raise UserError(NO_HEADER)
    header = None
    for line, cells in _rows(text, delimiter):
        if found := _header(cells):  # it repeats where files were joined
            header = found
            if twice := [name for name in COLUMNS if header.count(name) > 1]:
                raise UserError(f"line {line}: two columns are named {twice[0]}. Remove one.")
        elif header and any(cell.strip() for cell in cells):
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UserError(
                    f"line {line}: {len(cells)} cells under {len(header)} columns. "
                    f'Put "quotes" around a cell that contains {delimiter!r}.'
                )
            row = {name: cell for name, cell in zip(header, cells, strict=False) if cell.strip()}
            yield f"line {line}", _record(row)


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    def parse(quote: str | None) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=delimiter != "\t",
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f'line {line}: {error}. Put "quotes" around the cell, and double those inside it.'
            ) from error

    try:
        return list(parse('"'))
    except UserError:
        if delimiter != "\t":
            raise
        return list(parse(None))  # programs write TSV without quoting, so a quote is text


def _record(row: dict[str, str]) -> dict[str, object]:
    record: dict[str, object] = {"relation": row.get("relation"), "id": row.get("id", "").strip()}
    record["id"] = record["id"] or None
    if "text" in row:
        record["text"] = row["text"]
    for role in ("head", "tail"):
        cells = {field: row.get(role + ending) for field, ending in MENTION_COLUMNS.items()}
        record[role] = {field: cell.strip() for field, cell in cells.items() if cell} or None
    return record
