"""Finding a mention in its text, from its offsets or its words."""

import re
from collections.abc import Mapping
from typing import Any
from unicodedata import combining, normalize

from lgrp.data.instance import Span
from lgrp.errors import UserError


def lookup(table: Mapping[Any, Span], key: Any, field: str) -> Span:
    if key not in table:
        raise UserError(f"{field}: no entity has the id {key!r}. Add it, or remove the relation.")
    return table[key]


def same_words(one: str, other: str) -> bool:
    return len({"".join(normalize("NFC", words.casefold()).split()) for words in (one, other)}) == 1


def from_utf16(text: str, offset: int) -> int:
    """JavaScript counts an emoji as two."""
    units = text.encode("utf-16-le", "surrogatepass")
    if not 0 <= 2 * offset <= len(units):
        return -1
    return len(units[: 2 * offset].decode("utf-16-le", "ignore"))


def _from_composed(text: str, offset: int) -> int:
    """A Mac may save an accented letter that was counted as one character as two."""
    places = [place for place, character in enumerate(text) if not combining(character)]
    return [*places, len(text)][offset] if 0 <= offset <= len(places) else -1


def _from_trimmed(text: str, offset: int) -> int:
    return offset + len(text) - len(text.lstrip())


def locate(text: str, field: str, name: str | None, start: int | None, end: int | None) -> Span:
    """A mention from its offsets, its text, or both, which must then agree."""
    if start is None:
        if end is not None or not (name and name.strip()):
            raise UserError(f"{field}: give the mention's text, or its start and end offsets.")
        return _search(text, field, name.strip())
    if end is None and not name:
        raise UserError(f"{field}: a start offset needs an end offset or the mention's text.")
    # Other ways of counting are tried only where the mention's text can confirm them.
    others = (from_utf16, _from_composed, _from_trimmed) if name else ()
    length = len((name or "").strip())
    for place in (lambda _, offset: offset, *others):
        first = place(text, start)
        last = first + length if end is None else place(text, end)
        inside = 0 <= first < last <= len(text) and text[first:last].strip()
        if inside and (not name or same_words(text[first:last], name)):
            return Span(first, last)
    end = start + length if end is None else end
    raise mismatch(text, field, Span(start, end), name)


def mismatch(text: str, field: str, span: Span, name: str | None = None) -> UserError:
    return UserError(
        f"{field}: the offsets don't match: {span.start} to {span.end} selects "
        f"{text[span.start : span.end][:60]!r} in a text of {len(text)} characters"
        f"{f', not {name!r}' if name else ''}. Count characters from 0, with the end exclusive."
    )


def is_shifted(text: str, span: Span) -> bool:
    """Whether a span has a space at one edge and cuts a Latin word at the other."""
    cuts = [re.fullmatch(r"[A-Za-z]{2}", text[e - 1 : e + 1]) for e in (span.start, span.end)]
    return bool((text[span.start] == " " and cuts[1]) or (text[span.end - 1] == " " and cuts[0]))


def _search(text: str, field: str, name: str) -> Span:
    forms = dict.fromkeys([name, normalize("NFC", name), normalize("NFD", name)])
    words = "(?:" + "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms) + ")"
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
