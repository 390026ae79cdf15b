"""Users' text on a terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """With control characters spelled out, so that none can drive the terminal."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))
