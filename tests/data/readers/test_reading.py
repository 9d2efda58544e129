import pytest

import cascade
from cascade import CascadeError, Corpus, Grammar, MinimalPairs, Pairs
from cascade.data import read_data

pytestmark = pytest.mark.filterwarnings("error")


OR_EMPTY = Grammar.parse("S -> 'x' S 'y' [0.5] | [0.5]")


WITH_BLANKS = "\n\nx y\n\nx x y y\nx y\n\nx x x y y y\n"


def test_an_option_of_the_wrong_type_is_refused(write):
    with pytest.raises(CascadeError, match="keep_empty is 'no'"):
        Corpus.load(write("a"), keep_empty="no")


def test_markers_are_stripped_from_every_kind_of_data(write):
    pairs = Pairs.load(write("<s> a b rev </s>\t<s> b a </s>\n"), strip_markers=True)
    assert pairs == Pairs([("a b", "rev", "b a")])
    zorro = MinimalPairs.load(write("<s> a\n<s> b\n"), format="zorro", strip_markers=True)
    assert zorro.good == Corpus(["b"])
    assert read_data(write("n,sentence\n1,<s> a <eos>\n"), strip_markers=True) == Corpus(["a"])


def test_empty_sentences_can_be_kept(write):
    corpus = Corpus.load(write(WITH_BLANKS), keep_empty=True)
    assert len(corpus) == 8
    assert OR_EMPTY.perplexity(corpus) == pytest.approx(2 ** (15 / 22))
    scores = cascade.score_stimuli(OR_EMPTY, write(WITH_BLANKS), keep_empty=True)
    assert (len(scores), scores.sentence.max()) == (22, 8)
    assert list(read_data(write("n,sentence\n1,\n,\n2,x\n"), keep_empty=True)) == [[], ["x"]]


@pytest.mark.parametrize("name", ["c.txt", "c.csv", "c.tsv"])
def test_empty_sentences_survive_saving(tmp_path, name):
    corpus = Corpus([[], ["x"], []])
    corpus.save(tmp_path / name)
    assert (
        Corpus.load(tmp_path / name) == Corpus.load(tmp_path / name, strip_markers=True) == corpus
    )
    assert Corpus.load(tmp_path / name, keep_empty=True) == corpus


def test_skipped_blanks_are_refused_only_where_the_grammar_could_have_written_them(write):
    path = write(WITH_BLANKS)
    for score in (
        lambda: OR_EMPTY.perplexity(path),
        lambda: OR_EMPTY.perplexity(WITH_BLANKS.splitlines()),
        lambda: cascade.score_stimuli(OR_EMPTY, path),
        lambda: cascade.divergence(OR_EMPTY, OR_EMPTY, path),
    ):
        with pytest.raises(CascadeError, match=r"4 blank line.*--keep-empty"):
            score()
    skipped = Corpus.load(path, keep_empty=False)
    assert OR_EMPTY.perplexity(skipped) == pytest.approx(2 ** (11 / 18))
    assert OR_EMPTY.perplexity(write("x y\n\n\n")) == pytest.approx(2 ** (2 / 3))
    assert OR_EMPTY.perplexity(write("</s>\n\nx y\n")) == pytest.approx(2 ** (3 / 4))
    never_empty = Grammar.parse("S -> 'x' S 'y' | 'x' 'y'")
    assert never_empty.perplexity(write(WITH_BLANKS)) == pytest.approx(2 ** (7 / 18))


def test_columns_name_a_table_of_sentences_with_no_header(write):
    path = write("1\tnoise\tx y\n2\tnoise\tx x y y\n")
    scores = cascade.score_stimuli(OR_EMPTY, path, columns="item,-,sentence")
    assert list(scores)[:2] == ["item", "sentence"]
    assert scores.item.tolist() == ["1"] * 3 + ["2"] * 5


def test_a_grammar_does_not_advise_training():
    for score in (OR_EMPTY.perplexity, OR_EMPTY.surprisal, OR_EMPTY.next_word):
        with pytest.raises(CascadeError, match=r"which has no <unk>$"):
            score("cats")
