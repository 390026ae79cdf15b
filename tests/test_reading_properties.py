"""Whatever is written comes back, however it is saved; damage never gives a traceback."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_formats import CASES

from lgrp import UserError, read
from lgrp.data.instance import CONTEXT, Instance, Span

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
words = st.lists(st.text("abÄé北\U0001f600,;\"'=.", min_size=1, max_size=4), min_size=2, max_size=8)


@st.composite
def instances(draw):
    tokens = draw(words)
    starts = [draw(st.integers(0, len(tokens) - 1)) for _ in range(2)]
    head, tail = (range(start, draw(st.integers(start + 1, len(tokens)))) for start in starts)
    label = draw(st.sampled_from(["None", "NA", "010", "per:title", "née à"]))
    return Instance.from_tokens(tokens, head, tail, label, str(draw(st.integers(0, 9))))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reading") / "data"


saving = {
    "rows": st.lists(instances(), min_size=1, max_size=3),
    "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    "newline": st.sampled_from(["\n", "\r\n", "\n\n"]),
}


@seeded
@given(**saving, escaped=st.booleans())
def test_lines_come_back(path, rows, encoding, newline, escaped):
    lines = [json.dumps(row.as_line(), ensure_ascii=escaped) for row in rows]
    path.write_bytes(newline.join(lines).encode(encoding))
    assert read(path) == rows


@seeded
@given(**saving, delimiter=st.sampled_from(",;\t"), title=st.booleans(), upper=st.booleans())
def test_tables_come_back(path, rows, encoding, newline, delimiter, title, upper):
    header = ["id", "text", "head_start", "head_end", "tail_start", "tail_end", "relation"]
    table = [["Pairs, May"], []] if title else []
    table += [[name.upper() if upper else name for name in header]]
    table += [
        [r.id, r.text, r.head.start, r.head.end, r.tail.start, r.tail.end, r.relation] for r in rows
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows([*table, [""] * 7])
    path.write_bytes(text.getvalue().encode(encoding))
    assert read(path) == rows


@settings(seeded, max_examples=600)
@given(st.sampled_from(CASES), st.data())
def test_damage_gives_valid_pairs_or_a_message(path, case, data):
    content = (case[1] if isinstance(case[1], str) else json.dumps(case[1])).encode()
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.integers(0, 12))
    junk = data.draw(
        st.sampled_from([b"", b"-", b"99", b"null", b"[]", b'"', b"\n", b"\t", b"\xff"])
    )
    path.write_bytes(content[:start] + junk + content[end:])
    with suppress(UserError):
        for row in read(path):
            assert all(0 <= span.start < span.end <= len(row.text) for span in (row.head, row.tail))


@seeded
@given(st.lists(st.integers(0, 9000), min_size=2, max_size=2), st.integers(1, 30))
def test_cropping_keeps_both_mentions(starts, length):
    text = "".join(f"{n} " for n in range(2100))
    row = Instance(text, *(Span(start, start + length) for start in starts))
    short = row.cropped()
    assert len(short.text) <= 4 * CONTEXT + 2 * length + 5
    for role in ("head", "tail"):
        assert short.as_line()[role]["text"] == row.as_line()[role]["text"]
