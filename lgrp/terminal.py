"""Users' text on a terminal."""

import re
from typing import Any

from tabulate import tabulate

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """With control characters spelled out, so that none can drive the terminal."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))


def table(rows: list[list[Any]], headers: list[str]) -> str:
    """A label stays as it is, even where it looks like a number."""

    def shown(cell: Any) -> str:
        return (
            f"{cell:.1f}" if isinstance(cell, float) else "-" if cell is None else printable(cell)
        )

    return tabulate([[*map(shown, row)] for row in rows], headers, disable_numparse=True)
