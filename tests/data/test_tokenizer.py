import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cascade import Corpus, Tokenizer


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "“Don't” pay 3.5, <unk>!"),
        ({"lowercase": True}, "“don't” pay 3.5, <unk>!"),
        ({"split_punctuation": True}, "“ Don't ” pay 3.5 , <unk> !"),
        ({"characters": True}, "“ D o n ' t ” p a y 3 . 5 , <unk> !"),
    ],
)
def test_each_option_splits_as_documented(options, words):
    assert Tokenizer(**options)("“Don't”\xa0pay 3.5, <unk>!") == words.split()


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("aBÉe\u0301İ.,' ", max_size=9)), st.tuples(*[st.booleans()] * 3))
def test_applying_to_a_corpus_is_splitting_each_line_and_is_idempotent(lines, options):
    tokenizer = Tokenizer(*options)
    once = tokenizer.apply(Corpus(lines))
    assert list(once) == [tokenizer(line) for line in lines if line.strip()]
    assert tokenizer.apply(once) == once


def test_a_corpus_of_many_chunks_is_split_whole():
    split = Tokenizer(split_punctuation=True).apply(Corpus(["a, b c d e.", "(f)"] * 50_000))
    assert split == Corpus(["a , b c d e .", "( f )"] * 50_000)


def test_pieces_keep_their_words_class():
    corpus = Corpus.from_ids(["ab", "c"], [0, 1], [0, 2], class_names="XY", class_ids=[0, 1])
    assert list(Tokenizer(characters=True).apply(corpus).classes) == [["X", "X", "Y"]]
