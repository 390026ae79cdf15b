import pytest
from helpers import DEMO
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from lgrp.data.demo import parse
from lgrp.data.instance import Instance, Span
from lgrp.model.tokens import MarkerTokenizer

MARKERS = {-1: "[E11]", -2: "[E12]", -3: "[E21]", -4: "[E22]"}


@pytest.fixture(scope="module")
def tokenizer(tiny):
    return MarkerTokenizer(tiny / "tokenizer.json", max_length=24)


def spelled(tokenizer, tokens):
    return " ".join(MARKERS.get(i) or tokenizer.tokenizer.id_to_token(i) for i in tokens.ids)


def test_markers_and_infused_label(tokenizer):
    instance = parse("The {boy} has a [mother].", "parent of", "1")
    plain = tokenizer.sentence(instance)
    sentence = "[CLS] the [E21] boy [E22] has a [E11] mother [E12] . [SEP]"
    assert spelled(tokenizer, plain) == sentence
    assert plain.wanted == [7, 2]
    infused = tokenizer.sentence(instance, tokenizer.words("parent of"))
    assert spelled(tokenizer, infused) == f"{sentence} parent of [SEP]"


@pytest.mark.parametrize(
    ("head", "tail", "expected"),
    [
        ((0, 3), (4, 7), "[E11] the [E12] [E21] boy [E22]"),
        ((0, 3), (0, 7), "[E21] [E11] the [E12] boy [E22]"),
        ((0, 7), (4, 7), "[E11] the [E21] boy [E22] [E12]"),
    ],
)
def test_adjacent_and_nested_mentions(tokenizer, head, tail, expected):
    tokens = tokenizer.sentence(Instance("the boy", Span(*head), Span(*tail)))
    assert spelled(tokenizer, tokens) == f"[CLS] {expected} [SEP]"


def test_special_tokens_in_the_text_stay_text(tokenizer):
    tokens = tokenizer.sentence(Instance("a [SEP] [E11] a", Span(0, 1), Span(14, 15)))
    assert "[E12] [ sep ] [ e11 ] [E21]" in spelled(tokenizer, tokens)


@settings(derandomize=True, database=None, deadline=None)
@given(st.data(), st.integers(1, 300), st.integers(0, 40))
def test_markers_survive_truncation(tokenizer, data, length, label_length):
    def span():
        start = data.draw(st.integers(0, length - 1))
        return Span(2 * start, 2 * data.draw(st.integers(start, length - 1)) + 1)

    tokens = tokenizer.sentence(Instance("a " * length, span(), span()), [9] * label_length)
    assert len(tokens.ids) <= 24
    assert sorted(i for i in tokens.ids if i < 0) == [-4, -3, -2, -1]
    assert [tokens.ids[position] for position in tokens.wanted] == [-1, -3]
    assert (tokens.ids[0], tokens.ids[-1]) == (2, 3)


def test_truncation_keeps_the_words_around_both_mentions(tokenizer):
    filler = "the " * 100
    instance = parse(f"{filler}her [boy] was {filler}in {{Lyon}} now {filler}", "born in", "1")
    kept = spelled(tokenizer, tokenizer.sentence(instance))
    assert "her [E11] boy [E12] was" in kept
    assert "in [E21] lyon [E22] now" in kept


def test_markers_change_no_token_of_a_byte_level_vocabulary(tmp_path):
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bpe.train_from_iterator([row.text for row in DEMO.train], trainers.BpeTrainer())
    bpe.save(str(tmp_path / "tokenizer.json"))
    tokenizer = MarkerTokenizer(tmp_path / "tokenizer.json", 256)
    for row in DEMO.train[:50]:
        assert [i for i in tokenizer.sentence(row).ids if i >= 0] == bpe.encode(row.text).ids
