import math

import pytest

from cascade import CascadeError, NGram, Tokenizer


@pytest.fixture
def bigram():
    return NGram(2, smoothing=None).fit(["a b", "a c", "a b", "a a b"])


def test_next_word_lists_the_likeliest_first(bigram):
    assert list(bigram.next_word("a").items()) == [("b", 0.6), ("a", 0.2), ("c", 0.2), ("</s>", 0)]
    assert bigram.next_word()["a"] == 1
    assert bigram.next_word(["a", "b"])["</s>"] == 1


def test_surprisal_is_in_bits_and_counts_from_one(bigram):
    table = bigram.surprisal(["a b", "a c"], entropy=True)
    assert table.sentence.tolist() == [1, 1, 1, 2, 2, 2]
    assert table.position.tolist() == [1, 2, 3, 1, 2, 3]
    assert table.word.tolist() == ["a", "b", "</s>", "a", "c", "</s>"]
    assert table.surprisal.tolist() == pytest.approx([0, -math.log2(0.6), 0, 0, math.log2(5), 0])
    assert table.entropy[1] == pytest.approx(-0.6 * math.log2(0.6) - 0.4 * math.log2(0.2))
    assert str(table.surprisal[0]) == "0.0"


def test_perplexity_counts_the_boundary(bigram):
    assert bigram.perplexity("a c") == pytest.approx(5 ** (1 / 3))


def test_an_impossible_word_is_infinite_and_marked(bigram):
    table = bigram.surprisal("a b c")
    assert table.impossible.tolist() == [False, False, True, False]
    assert table.surprisal[2] == bigram.perplexity("a b c") == math.inf


def test_an_unknown_word_is_named_or_with_unk_marked(bigram):
    with pytest.raises(CascadeError, match="sentence 2: the word 'z'"):
        bigram.surprisal(["a b", "a z"])
    table = NGram(1).fit(["a <unk>"]).surprisal("a z <unk>")
    assert table.word.tolist() == ["a", "z", "<unk>", "</s>"]
    assert table.unknown.tolist() == [False, True, True, False]
    assert table.surprisal.isna().tolist() == [False, True, False, False]


def test_a_model_treats_stimuli_as_it_treated_its_training_text():
    model = NGram(2, tokenizer=Tokenizer(lowercase=True, split_punctuation=True)).fit(["Go, now!"])
    assert model.surprisal("GO now!").word.tolist() == ["go", "now", "!", "</s>"]
    assert model.next_word("Go,") == model.next_word("go ,")
