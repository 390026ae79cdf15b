"""Whatever is written comes back, however it is saved; damage never gives a traceback."""

import csv
import io
import json
import os
import zipfile
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_formats import CASES

from lgrp import UserError, read
from lgrp.data.instance import CONTEXT, Instance, Span
from lgrp.data.reading import stream

CASES_EACH = int(os.environ.get("LGRP_TEST_CASES", 150))  # `make fuzz` runs 10,000
seeded = settings(max_examples=CASES_EACH, derandomize=True, deadline=None, database=None)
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


def token_line(row, **fields):
    """`fields` get the row's tokens, and each mention's first and last token."""
    ends = [
        (len(row.text[: span.start].split()), len(row.text[: span.end].split()) - 1)
        for span in (row.head, row.tail)
    ]
    return {key: value(row.text.split(), *ends) for key, value in fields.items()}


def ends_as(tokens, names, more=0):
    def write(row):
        fields = {tokens: lambda words, *_: words, "relation": lambda *_: row.relation}
        for n, name in enumerate(names):
            fields[f"{name}_start"] = lambda _, *ends, n=n: ends[n][0]
            fields[f"{name}_end"] = lambda _, *ends, n=n: ends[n][1] + more
        return json.dumps([token_line(row, **fields)])

    return write


def marked(row, markers):
    text, places = row.text, (row.head.start, row.head.end, row.tail.start, row.tail.end)
    for place, marker in sorted(zip(places, markers.split(), strict=True), reverse=True):
        text = text[:place] + marker + text[place:]
    return text


def spans(row):
    return enumerate((row.head, row.tail))


def as_brat(row):
    lines = [f"T{n}\tThing {s.start} {s.end}\t{row.mentions[n]}" for n, s in spans(row)]
    return "\n".join([*lines, f"R1\t{row.relation} Arg1:T0 Arg2:T1"])


def as_label_studio(row):
    result = [{"id": n, "type": "labels", "value": vars(span)} for n, span in spans(row)]
    result += [{"type": "relation", "from_id": 0, "to_id": 1, "labels": [row.relation]}]
    return json.dumps([{"data": {"text": row.text}, "annotations": [{"result": result}]}])


def as_doccano(row):
    entities = [{"id": n, "start_offset": s.start, "end_offset": s.end} for n, s in spans(row)]
    link = {"from_id": 0, "to_id": 1, "type": row.relation}
    return json.dumps({"text": row.text, "entities": entities, "relations": [link]})


def as_prodigy(row):
    link = {"head_span": vars(row.head), "child_span": vars(row.tail), "label": row.relation}
    return json.dumps({"text": row.text, "relations": [link]})


def as_opennre(row):
    h, t = ({"pos": [span.start, span.end]} for _, span in spans(row))
    return repr({"text": row.text, "h": h, "t": t, "relation": row.relation})


def as_fewrel(row):
    def mention(n):
        return lambda _, *ends: ["name", "Q1", [[*range(ends[n][0], ends[n][1] + 1)]]]

    line = token_line(row, tokens=lambda words, *_: words, h=mention(0), t=mention(1))
    return json.dumps({row.relation: [line]})


WRITERS = {
    "tacred": ends_as("token", ("subj", "obj")),
    "tacred-hf": ends_as("token", ("subj", "obj"), more=1),
    "core": ends_as("context", ("e1", "e2")),
    "semeval": lambda row: f'1\t"{marked(row, "<e1> </e1> <e2> </e2>")}"\n{row.relation}\n',
    "markers": lambda row: f"{marked(row, '[E11] [E12] [E21] [E22]')}\t{row.relation}",
    "brat": as_brat,
    "label-studio": as_label_studio,
    "doccano": as_doccano,
    "prodigy": as_prodigy,
    "opennre": as_opennre,
    "fewrel": as_fewrel,
}


def save(path, format, row, content):
    if format == "brat":
        path.with_name("document.txt").write_text(row.text)
        path = path.with_name("document.ann")
    path.write_bytes(content)
    return path


@settings(seeded, max_examples=max(500, CASES_EACH))
@given(st.sampled_from(sorted(WRITERS)), instances())
def test_every_other_format_comes_back(path, format, row):
    row = replace(row, relation="per:title")
    if format == "doccano":  # without a mention's text, an emoji's offsets are ambiguous
        row = replace(row, text=row.text.replace("\U0001f600", "e"))
    [found] = read(save(path, format, row, WRITERS[format](row).encode()), format)
    assert (found.pair, found.relation) == (row.pair, row.relation)


def damaged(content, data):
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.integers(0, 12))
    junk = [
        b"",
        b"-",
        b"99",
        b"null",
        b"[]",
        b'"',
        b"\n",
        b"\t",
        b"\xff",
        b"\0",
        b"e999",
        b"\\ud800",
    ]
    return content[:start] + data.draw(st.sampled_from(junk)) + content[end:]


def read_or_refuse(path):
    with suppress(UserError):
        for row in stream(path, max_distance=200):
            assert all(0 <= span.start < span.end <= len(row.text) for span in (row.head, row.tail))
            json.dumps(row.as_line(), ensure_ascii=False).encode()


@seeded
@given(instances(), st.booleans(), st.data())
def test_damage_to_brat_or_an_archive(path, row, is_brat, data):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(zipfile.ZipInfo("all.jsonl"), as_doccano(row), zipfile.ZIP_DEFLATED)
    content = as_brat(row).encode() if is_brat else archive.getvalue()
    read_or_refuse(save(path, "brat" if is_brat else "zip", row, damaged(content, data)))


@settings(seeded, max_examples=max(600, CASES_EACH))
@given(st.sampled_from(CASES), st.data())
def test_damage_gives_valid_pairs_or_a_message(path, case, data):
    content = (case[1] if isinstance(case[1], str) else json.dumps(case[1])).encode()
    path.write_bytes(damaged(content, data))
    read_or_refuse(path)


@seeded
@given(st.lists(st.integers(0, 9000), min_size=2, max_size=2), st.integers(1, 30))
def test_cropping_keeps_both_mentions(starts, length):
    text = "".join(f"{n} " for n in range(2100))
    row = Instance(text, *(Span(start, start + length) for start in starts))
    short = row.cropped()
    assert len(short.text) <= 4 * CONTEXT + 2 * length + 5
    for role in ("head", "tail"):
        assert short.as_line()[role]["text"] == row.as_line()[role]["text"]
