"""CSV and TSV, with our columns or DeepKE's, turned into our own records."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from lgrp.data.formats.records import Records
from lgrp.data.limits import MAX_LINE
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


def is_table(text: str) -> bool:
    return _header_line(text) is not None


def _header_line(text: str) -> tuple[str, str] | None:
    """The separator under which a header appears, and that line."""
    lacking = None
    for number, line in enumerate(islice(io.StringIO(text, newline=None), HEADER_WITHIN), 1):
        for candidate in SEPARATORS:
            missing = _missing(_names(line.split(candidate)))
            if not missing:
                return candidate, line
            if len(missing) == 1:
                lacking = lacking or f"line {number}: no column is named {missing[0]}. Add it."
    if lacking:
        raise UserError(lacking)
    return None


def _names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower()) for cell in cells]
    return [ALIASES.get(name, name) if ALIASES.get(name) not in names else "" for name in names]


def _missing(names: list[str]) -> list[str]:
    found = {name.partition("_")[0] for name in names if name in COLUMNS}
    return [name for name in ("text", "head", "tail") if name not in found]


def records(text: str) -> Records:
    found = _header_line(text)
    if found is None:
        raise UserError(NO_HEADER)
    delimiter, header = found[0], None
    # Only where the header is typed that way: offsets may count a text's own leading space.
    spaced = f"{delimiter} " in found[1]
    for line, cells in _rows(text, delimiter, spaced):
        if not _missing(_names(cells)):  # the header repeats where files were joined
            header = _names(cells)
            if twice := [name for name in COLUMNS if header.count(name) > 1]:
                raise UserError(f"line {line}: two columns are named {twice[0]}. Remove one.")
        elif header and "".join(cells).strip() not in ("", "```"):  # pasted from Markdown
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UserError(
                    f"line {line}: {len(cells)} cells under {len(header)} columns. "
                    f'Put "quotes" around a cell that contains {delimiter!r}.'
                )
            row = {name: cell for name, cell in zip(header, cells, strict=False) if cell.strip()}
            yield f"line {line}", _record(row)


def _rows(text: str, delimiter: str, spaced: bool) -> list[tuple[int, list[str]]]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))

    def parse(quote: str | None) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=spaced,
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
