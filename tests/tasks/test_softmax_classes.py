"""softmax_classes="learned"."""

import pickle
from itertools import groupby

import numpy as np
import pytest

import cascade
from cascade.tasks.softmax_classes import learned_classes

KINDS = "abcdef"


@pytest.fixture(scope="module")
def text():
    """Six kinds of word in a cycle, whose frequencies say nothing of their kind."""
    random = np.random.default_rng(0)
    choices = random.choice(6, (3000, 6), p=np.arange(6, 0, -1) / 21)
    return [[f"{kind}{n}" for kind, n in zip(KINDS, row, strict=True)] for row in choices]


def test_words_that_follow_the_same_words_share_a_class():
    kinds = np.arange(30_000) % 6
    tokens = kinds + 6 * np.random.default_rng(0).choice(6, len(kinds), p=np.arange(6, 0, -1) / 21)
    names = np.concatenate([np.arange(6), 6 + np.random.default_rng(1).permutation(30)])
    classes = learned_classes(names[tokens].astype(np.int32), 36)
    assert list(classes[names]) == list(range(6)) * 6


def test_the_vocabulary_is_ordered_by_class_and_the_model_is_kept(text, same_bits):
    model = cascade.Predictor("8R", softmax_classes="learned").fit(text, epochs=2)
    assert sorted(model.vocabulary) == sorted(cascade.Vocabulary.of(text))
    learned, plain = (
        len(list(groupby(word[0] for word in words)))
        for words in (model.vocabulary, cascade.Vocabulary.of(text))
    )
    assert learned < plain * 0.6  # runs of one kind
    twin = pickle.loads(pickle.dumps(model))
    same_bits(twin.fit(text[:50], epochs=1), model.fit(text[:50], epochs=1))
    many = cascade.Population(cascade.Predictor("8R", softmax_classes="learned"), 2)
    same_bits(
        many.fit(text, epochs=1)[0],
        cascade.Predictor("8R", softmax_classes="learned").fit(text, epochs=1),
    )


@pytest.mark.parametrize("text", [["a"], ["a a a"], ["a b c d e"]])
def test_a_tiny_text_is_enough(text):
    model = cascade.Predictor("2R", softmax_classes="learned", unknown=True).fit(text, epochs=10)
    assert 1 < model.perplexity(["a z"]) < 100


def test_a_given_vocabulary_is_put_in_order_by_the_first_fit(tmp_path):
    text = ["a b c d", "b a d c e"] * 9
    free = cascade.Predictor("2R", softmax_classes="learned").fit(text, epochs=1)
    cascade.Predictor("2R", softmax_classes="learned", vocabulary=[*"edcba"]).save(tmp_path / "m")
    given = cascade.load(tmp_path / "m").fit(text, epochs=1)
    assert given.surprisal(text).equals(free.surprisal(text))
    wider = cascade.Predictor("2R", softmax_classes="learned", vocabulary=[*"abcdez"]).fit(text)
    assert set(wider.vocabulary) == {*"abcdez", "</s>"}


def test_an_experiment_can_learn_them(tmp_path):
    experiment = {
        "data": {"train": {"grammar": "l2-train", "sentences": 50}},
        "model": {"hidden": "3R", "softmax_classes": "learned"},
        "metric": "perplexity",
    }
    assert 1 < cascade.run(experiment, tmp_path).table.value.item() < 23


def test_a_misspelling_is_refused():
    with pytest.raises(cascade.CascadeError, match="did you mean 'learned'"):
        cascade.Predictor(softmax_classes="learnt")
