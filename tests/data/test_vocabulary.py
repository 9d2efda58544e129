import pytest

from cascade import CascadeError, Corpus, Vocabulary
from cascade.data import encode

TEXT = Corpus(["d c c", "b a a a e"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "a c </s> d b e"),
        ({"boundary": None}, "a c d b e"),
        ({"max_size": 6}, "a c </s> d b e"),
        ({"max_size": 3}, "<unk> a </s>"),
        ({"min_count": 2}, "a <unk> c </s>"),
        ({"min_count": 3}, "<unk> a </s>"),
    ],
)
def test_words_are_ranked_and_cut(options, words):
    assert list(Vocabulary.of(TEXT, **options)) == words.split()


def test_a_slice_has_only_its_own_words():
    assert list(Vocabulary.of(TEXT[:1])) == ["c", "d", "</s>"]


def test_a_repeated_word_or_no_room_is_refused():
    with pytest.raises(CascadeError, match="lists 'a' 2 times"):
        Vocabulary(["a", "b", "a"])
    with pytest.raises(CascadeError, match="expected at least 3"):
        Vocabulary.of(TEXT, max_size=2)


def test_a_boundary_is_added_only_where_it_is_missing():
    corpus = Corpus([["a", "."], [], ["a", "z"]])
    text = encode(corpus, Vocabulary([".", "a", "<unk>"]), ".")
    assert text.tokens.tolist() == [1, 0, 0, 1, 2, 0]
    assert text.offsets.tolist() == [0, 2, 3, 6]
    assert text.unknown.nonzero()[0].tolist() == [4]
    assert list(corpus) == [["a", "."], [], ["a", "z"]]


def test_an_unknown_word_is_named_with_its_line(write):
    corpus = Corpus.load(write("dogs\n\ndogs Cats birds\n"))
    with pytest.raises(CascadeError, match=r"data.txt, line 3: .*'Cats'.*1 other.*mean 'cats'"):
        encode(corpus, Vocabulary(["dogs", "cats"]), None)


def test_a_curled_apostrophe_finds_the_straight_one():
    text = encode(Corpus(["don’t l'eau"]), Vocabulary(["<unk>", "don't", "l’eau"]), None)
    assert text.tokens.tolist() == [1, 2]


def test_unknown_adds_its_word_though_none_is_cut():
    text = ["a b", "b a"]
    assert list(Vocabulary.of(text, min_count=2, unknown=True)) == ["a", "b", "</s>", "<unk>"]
    assert list(Vocabulary.of(text, max_size=3, unknown=True)) == ["a", "</s>", "<unk>"]
    assert list(Vocabulary.of(["<unk> a"], unknown=True)) == ["<unk>", "a", "</s>"]
