"""Each format's own rules. The sentences are model-written."""

import json
import re
import zipfile

import pytest

from lgrp import UserError, read
from lgrp.data.reading import stream

TEXT = "Ada Byron founded Acme ."
DEEPKE = "sentence,relation,head,head_offset,tail,tail_offset"
SPACED = "Text; Head; Head Start; Tail; Label"
FOUNDED = [("Acme", "Ada Byron", "founded by")]
TOKENS = TEXT.split()
ADA, ACME = {"start": 0, "end": 9}, {"start": 18, "end": 22}


def triples(rows):
    lines = [row.as_line() for row in rows]
    return [(line["head"]["text"], line["tail"]["text"], line["relation"]) for line in lines]


@pytest.fixture
def file(tmp_path):
    """Write text as it is, and anything else as JSON, under a name that says nothing."""

    def write(content, name="data"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_valid_utf8_is_never_taken_for_another_encoding(file):
    file("ÄÄ ;", "document.txt")
    lines = "T0\tThing 0 2\tÄÄ\nT1\tThing 0 2\tÄÄ\nR1\tper:title Arg1:T0 Arg2:T1"
    assert triples(read(file(lines, "document.ann"))) == [("ÄÄ", "ÄÄ", "per:title")]


def line(**changes):
    return {"text": TEXT, "head": "Acme", "tail": "Ada Byron", "relation": "founded by"} | changes


def tacred(**changes):
    ends = {"subj_start": 3, "subj_end": 3, "obj_start": 0, "obj_end": 1}
    return {"token": TOKENS, "relation": "founded by"} | ends | changes


def doccano(text=TEXT, shift=0, **changes):
    entities = [
        {"id": id, "start_offset": span["start"] + shift, "end_offset": span["end"] + shift}
        for id, span in ((7, ADA), (0, ACME))
    ]
    relations = [{"from_id": 0, "to_id": 7, "type": "founded by"}]
    return {"text": text, "entities": entities, "relations": relations} | changes


def label_studio(text=TEXT, shift=0, cancelled=False, **link):
    result = [
        {"id": name, "type": "labels", "value": {k: v + shift for k, v in span.items()}}
        for name, span in (("Ada Byron", ADA), ("Acme", ACME))
    ]
    for region in result:
        region["value"]["text"] = region["id"]
    relation = {"type": "relation", "from_id": "Acme", "to_id": "Ada Byron"}
    result.append(relation | {"labels": ["founded by"]} | link)
    annotations = [{"result": result, "was_cancelled": cancelled}]
    data = {"source": "a long name of a source, longer than the text", "body": text}
    return {"data": data, "annotations": annotations, "predictions": [3]}


def prodigy(**changes):
    spans = [ADA | {"token_start": 0, "token_end": 1}, ACME | {"token_start": 3, "token_end": 3}]
    relations = [{"head_span": ACME, "child_span": ADA, "label": "founded by"}]
    return {"text": TEXT, "spans": spans, "relations": relations, "answer": "accept"} | changes


def opennre(**changes):
    h, t = {"name": "acme", "pos": [3, 4]}, {"name": "ada  byron", "pos": [0, 2]}
    return {"token": TOKENS, "h": h, "t": t, "relation": "founded by"} | changes


CORE = {"context": TOKENS, "e1_start": 0, "e1_end": 1, "e2_start": 3, "e2_end": 3}
CORE |= {"e2_name": "Acme Holdings", "invert_relation": 1, "relation": "founded by"}
FEWREL = {"tokens": TOKENS, "h": ["acme inc", "Q1", [[3]]], "t": ["ada", "Q2", [[0, 1], [4]]]}
CASES = [
    ("lines", line()),
    ("lines", line(head=ACME, tail=ADA | {"text": "ada  BYRON"})),
    ("lines", [line(head=[18, 22])]),
    ("lines", json.dumps(line(), indent=2)),
    ("csv", f"text,head,tail,relation\n{TEXT},Acme,Ada Byron,founded by"),
    ("csv", f"text,head_start,head_end,tail,relation\n{TEXT},18,22,Ada Byron,founded by"),
    ("csv", f"{DEEPKE}\n{TEXT},founded by,Acme,18,Ada Byron,0"),
    ("csv", f"```csv\ntext,head,tail,relation\n{TEXT},Acme,Ada Byron,founded by\n```\n"),
    ("lines", f"# from May\n```json\n{json.dumps(line())}\n```"),
    ("csv", f'{SPACED}\n"{TEXT}"; "Acme"; 1.8E+01; Ada Byron; founded by'),
    ("tsv", f"Label\tTail\tHead\tText\nfounded by\tAda Byron\tAcme\t{TEXT}\n"),
    ("fewrel", {"founded by": [FEWREL]}),
    ("tacred", [tacred()]),
    ("tacred-hf", tacred(subj_end=4, obj_end=2, stanford_head=[1, 2, -1, 2, 2])),
    ("opennre", opennre()),
    ("opennre", repr(opennre(h={"pos": (3, 4)}))),
    ("opennre", opennre(text=TEXT, h={"pos": [18, 22]}, t={"pos": [0, 9], "name": "Ada Byron"})),
    ("core", [CORE]),
    ("doccano", doccano()),
    ("label-studio", [label_studio()]),
    ("label-studio", [label_studio(from_id="Ada Byron", to_id="Acme", direction="left")]),
    ("label-studio", [label_studio(), label_studio(cancelled=True)]),
    ("prodigy", [prodigy(), prodigy(answer="reject"), prodigy(answer="ignore")]),
    ("prodigy", prodigy(relations=[{"head": 3, "child": 1, "label": "founded by"}])),
    ("semeval", '1\t"<e1>Ada Byron</e1> founded <e2>Acme</e2> ."\r\nfounded by(e2,e1)\r\nComment:'),
    ("markers", "[E2]Ada Byron[/E2] founded [E1]Acme[/E1] .\tfounded by"),
    ("markers", "[E21] Ada Byron [E22] founded [E11] Acme [E12] .\nfounded by\n"),
]  # fmt: skip


@pytest.mark.parametrize(("format", "content"), CASES)
def test_a_format_is_recognised_and_read(file, format, content):
    rows = read(file(content))
    assert triples(rows) == FOUNDED
    assert rows[0].text == TEXT
    assert read(file(content), format) == rows


def test_brat_is_read_by_either_file_or_by_its_folder(file):
    text = file(f"Title\r\n{TEXT}", "doc.txt")
    lines = ["R1\tfounded_by Arg1:T2 Arg2:T1\t", "T1\tPerson 7 10;11 16\tAda Byron"]
    lines += ["T2\tOrg 25 29\tAcme", "A1\tNegated T1", "#1\tAnnotatorNotes T1\ta note"]
    annotations = file("\n".join(lines), "doc.ann")
    for path in (text, annotations, text.parent):
        assert triples(read(path)) == [("Acme", "Ada Byron", "founded_by")]
    file(f"Title\n{TEXT}", "doc.txt")
    with pytest.raises(UserError, match="line 2: T1: the offsets don't match"):
        read(annotations)


def test_doccano_s_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("all.jsonl", json.dumps(doccano()))
    assert triples(read(tmp_path / "export.zip")) == FOUNDED


def test_a_link_both_ways_with_two_labels_is_four_pairs(file):
    rows = read(file([label_studio(direction="bi", labels=["a", "b"])]))
    pairs = [("Acme", "Ada Byron"), ("Ada Byron", "Acme")]
    assert triples(rows) == [(*pair, label) for label in "ab" for pair in pairs]


@pytest.mark.parametrize("shift", [3, 5], ids=["characters", "utf-16"])
def test_offsets_after_emoji(file, shift):
    text = f"\U0001f600\U0001f389 {TEXT}"
    head = {"start": 18 + shift, "end": 22 + shift, "text": "Acme"}
    for content in (line(text=text, head=head), doccano(text, shift), [label_studio(text, shift)]):
        assert triples(read(file(content))) == FOUNDED


@pytest.mark.parametrize(
    ("text", "offset"), [("Jose\u0301 of Lyon", 8), (" Jose of Lyon", 8), (" Jose of Lyon", 9)]
)
def test_offsets_survive_decomposed_accents_and_padding(file, text, offset):
    name = "Jos\u00e9" if "\u0301" in text else "Jose"
    rows = read(file(f"text,head,head_start,tail\n{text},Lyon,{offset},{name}"))
    assert triples(rows) == [("Lyon", text.split()[0], None)]


def test_text_without_spaces_and_the_label_none(file):
    rows = read(
        file("sentence,relation,head,head_offset,tail,tail_offset\n张三生于北京,None,张三,0,北京,4")
    )
    assert triples(rows) == [("张三", "北京", "None")]


def test_entities_give_every_ordered_pair_within_the_distance(file):
    path = file(
        {"id": "d1", "text": "Ada met Bo" + "." * 50 + " Cy", "entities": ["Ada", "Bo", "Cy"]}
    )
    near = list(stream(path, max_distance=10))
    assert triples(near) == [("Ada", "Bo", None), ("Bo", "Ada", None)]
    assert {row.id for row in near} == {"d1"}
    assert len(list(stream(path, max_distance=100))) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{json.dumps(line())}\n\n{json.dumps(line(head='Apex'))}", "data: line 3: head: 'Apex'"),
        (f'{json.dumps(line())}\n{{"text": ', "line 2: this is not valid JSON"),
        (line(head={"start": 17, "end": 21, "text": "Acme"}), "head: the offsets don't match"),
        (line(head={"start": 17, "end": 21}), "head: the offsets don't match"),
        ("text,head,relation\nAda founded Acme,Acme,x", "line 1: no column is named tail"),
        (line(tail={"start": 20, "end": 99}), "tail: the offsets don't match"),
        (line(text="Acme sued Acme.", tail="sued"), "head: 'Acme' occurs 2 times"),
        (line(relation=" "), "relation: this pair has no label"),
        ({"text": TEXT}, "lgrp does not find entities. Supply them"),
        (TEXT, "lgrp does not find entities. Supply them"),
        ([opennre(), opennre(h={"name": "Ada", "pos": [3, 4]})], "record 2: h: the offsets don't"),
        ([tacred(subj_start=2, obj_end=1)], "--format tacred"),
        (doccano(relations=[{"from_id": 0, "to_id": 1}]), "to_id: no entity has the id 1"),
        ([tacred(token=["Ada", "Byron", "founded", ""])], "head: token 3 is blank"),
        (doccano(relations=[]), "no relations were found"),
        ("", "no relations were found"),
        ("[]", "no relations were found"),
        ("text,head,tail,relation\n", "no relations were found"),
        ("text,head,tail,relation\nAda, who ran Acme,Acme,Ada,led by", "line 2: 5 cells under 4"),
        ("<e1>Ada</e1> founded <e2>Acme.\tfounder of", "line 1: </e2> occurs 0 times"),
        ("{'text': __import__('os').getcwd()}", "not valid JSON"),
    ],
)  # fmt: skip
def test_an_error_names_the_place_and_the_cause(file, content, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(file(content), labelled=True)


def test_every_public_sample_matches(corpora):
    expected = json.loads((corpora / "samples/expected.json").read_text())
    assert len(expected) >= 13
    for name, facts in expected.items():
        rows = read(corpora / "samples" / name)
        first = [pair.get("directed", pair) for pair in facts["first"]]
        assert len(rows) == facts["instances"], name
        assert triples(rows[:3]) == [(p["head"], p["tail"], p["relation"]) for p in first], name


def test_semeval_has_nine_relations_and_other(corpora):
    rows = read(corpora / "semeval2010/TRAIN_FILE.TXT")
    assert (len(rows), len({row.relation for row in rows})) == (8000, 10)
    assert "moles" in triples(rows)[212]  # its marker touches the word before
