"""Another tool's sentence markers are neither learnt nor scored."""

import numpy as np
import pytest

import cascade
from cascade import Corpus, NGram, Tokenizer

pytestmark = pytest.mark.filterwarnings("error::cascade.CascadeWarning")

PLAIN = ["owls hoot", "foxes run", "owls run"]
SMALL = {"epochs": 2, "threads": 1}
FORMS = [
    "<s> {} </s>",
    "<S> <S> {} </s> </s>",
    "[CLS] {} [SEP]",
    "BOS {} EOS",
    "<s>{}</s>",
    "{} <eos>",
]


def marked(form, lines=PLAIN):
    return [form.format(line) for line in lines]


@pytest.mark.parametrize("option", ["lowercase", "split_punctuation", "characters", None])
@pytest.mark.parametrize("form", FORMS)
def test_marked_text_gives_the_plain_texts_numbers(form, option):
    tokenizer = Tokenizer(**{option: True} if option else {})
    for fit in (
        lambda text: NGram(2, tokenizer=tokenizer).fit(text),
        lambda text: cascade.Predictor("3R", tokenizer=tokenizer).fit(text, **SMALL),
    ):
        model, expected = fit(marked(form)), fit(PLAIN).surprisal(PLAIN)
        assert model.surprisal(PLAIN).equals(expected)
        assert model.surprisal(marked(form)).equals(expected)


@pytest.mark.parametrize("form", ["<bos> {} <eos>", "<s> {} </s>"])
def test_vocabularies_stimuli_and_experiments_drop_them(form, tmp_path):
    (path := tmp_path / "marked.txt").write_text("\n".join(marked(form)))
    assert cascade.Vocabulary.of(path) == cascade.Vocabulary.of(PLAIN)
    model = NGram(2).fit(PLAIN)
    typed = cascade.score_stimuli(model, path, typed_words=True)
    assert typed.word.tolist() == " ".join(PLAIN).split()
    assert typed.position.tolist() == [1, 2] * 3
    study = {
        "data": {"train": str(path), "test": str(path)},
        "model": {"kind": "ngram", "order": 2},
    }
    table = cascade.run({**study, "metric": {"name": "perplexity"}}, tmp_path / "out").table
    assert table.value.item() == pytest.approx(model.perplexity(PLAIN))


def test_classifiers_and_transducers_drop_them():
    def classifier(strings):
        return cascade.Classifier("3R").fit(cascade.LabeledStrings(strings, [0, 1, 1]), **SMALL)

    def transducer(lines):
        return cascade.Transducer("3R").fit([(line, "same", line) for line in lines], **SMALL)

    text = marked("<s> {} </s>")
    expected = classifier(PLAIN).predict_proba(PLAIN)
    np.testing.assert_array_equal(classifier(text).predict_proba(text), expected)
    written = transducer(PLAIN).activations("owls run same", max_length=3)
    assert transducer(text).activations("<s> owls run same </s>", max_length=3).equals(written)


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        (["SOS was sent", "a b", "b a"], "SOS"),
        (["a b <sep> b a <sep>"], "<sep>"),
        (["a <eos> b <eos> a <eos>"], "<eos>"),
    ],
)
def test_one_that_serves_as_a_word_stays(lines, word):
    model = NGram(2).fit(lines)
    assert model.surprisal(lines[0]).word.tolist().count(word) == lines[0].split().count(word)


def test_nothing_but_markers_is_refused_where_words_are_needed():
    pairs = cascade.MinimalPairs([("a", "a"), ("a", "<s>")])
    with pytest.raises(cascade.CascadeError, match="sentence 2: found only markers"):
        cascade.minimal_pair_accuracy(NGram(boundary=None).fit(["a"]), pairs)
    with pytest.raises(cascade.CascadeError, match="sentence 2: found the target ''"):
        cascade.Transducer("3R", terminators=["."]).fit([("a", "b ."), ("a", "<s>")], **SMALL)


def test_a_models_own_ends_and_a_grammars_words_stay():
    assert list(NGram(boundary="<eos>").fit(["<s> a <eos>"]).vocabulary) == ["a", "<eos>"]
    model = cascade.Transducer("3R", terminators=["EOS"]).fit([("a", "a EOS")], **SMALL)
    assert list(model.output_vocabulary) == ["EOS", "a"]
    grammar = cascade.Grammar.parse("S -> 'BOS' a 'EOS'")
    sample = grammar.sample(5, seed=0)
    assert cascade.divergence(grammar, NGram(2, smoothing=None).fit(sample), sample) < 1e-6


@pytest.mark.parametrize("form", ["<s> {}", "BOS {} EOS"])
def test_a_model_that_has_learnt_them_is_given_them_unscored(form, tmp_path):
    (path := tmp_path / "marked.txt").write_text("\n".join(marked(form) * 10))
    text, options = Corpus.load(path, strip_markers=False), {"epochs": 40, "learning_rate": 0.03}
    many = cascade.Population(cascade.Predictor("8R"), 2).fit(text, threads=1, **options)
    for model in (NGram(3).fit(text), many, many[0], many.ensemble):
        whole = model.surprisal(marked(form), entropy=True)
        wanted = whole[~whole.word.isin(["<s>", "BOS", "</s>" if "EOS" in form else ""])]
        plain = model.surprisal(PLAIN, entropy=True)
        assert len(plain) == len(wanted) < len(whole)
        for column in ("surprisal", "entropy"):
            np.testing.assert_allclose(plain[column], wanted[column], atol=1e-5)
    assert next(iter(many[0].next_word())) == "owls"
    assert many[0].generate(1, prefix="foxes", temperature=0)[0][1:3] == ["foxes", "run"]
