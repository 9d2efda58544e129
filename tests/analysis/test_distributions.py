"""Whole distributions, the measures that are made of them, and users' own models."""

import numpy as np
import pandas as pd
import pytest

import cascade

GRAMMAR = cascade.Grammar.parse("S -> 'a' 'b' [0.75] | 'b' [0.25]")
WORDS = cascade.Vocabulary(["b", "a", "</s>"])


class Fixed(cascade.LanguageModel):
    def __init__(self, row=(0.5, 0.25, 0.25)):
        self.vocabulary, self.boundary, self.row = WORDS, "</s>", row

    def log_probabilities(self, words):
        return np.log([self.row] * len(words))


class ByLength(cascade.LanguageModel):
    def log_probabilities(self, words):
        return [-len(word) * np.log(2) for word in words]


@pytest.fixture(scope="module")
def many():
    return cascade.Population(cascade.Predictor("4R"), 3).fit(GRAMMAR.sample(50, seed=0), epochs=3)


def test_distributions_are_indexed_like_surprisals(many):
    text = ["a b", "b", "a b"]
    table, bits = many.distributions(text), many.surprisal(text)
    assert table.index.to_frame(index=False).equals(bits.iloc[:, :4])
    chosen = [table.iloc[n][word] for n, word in enumerate(bits.word)]
    assert -np.log2(chosen) == pytest.approx(bits.surprisal, abs=1e-5)
    parts = list(many.distributions(text, block=3))
    assert [len(part) for part in parts] == [9, 9, 6]
    assert pd.concat(parts).sort_index().equals(table.sort_index())
    assert GRAMMAR.distributions("b").loc[1, 1, "b"]["a"] == pytest.approx(0.75)
    assert np.exp(many.log_probabilities(["b"]))[1] == pytest.approx(table.loc[1, 2, 1].to_numpy())


def test_prediction_error_is_as_worked_by_hand():
    # First word: hits 3/4, and a lacks 1/2. Then hits 1/2 and a miss of 1/2; then 1/4 and 3/4.
    found = cascade.prediction_error(GRAMMAR, Fixed(), "a b")
    assert found.prediction_error.tolist() == pytest.approx([1 / 2, 2 / 3, 6 / 7])
    assert cascade.prediction_error(GRAMMAR, GRAMMAR, "a b").prediction_error.tolist() == [0] * 3
    # By frequency b is due 4/7 of the first word, and the grammar gives it 1/4: M is 9/28.
    own = cascade.prediction_error(GRAMMAR, GRAMMAR, "a b", frequencies=["a b"] * 3 + ["b"])
    assert own.prediction_error.tolist() == pytest.approx([9 / 37, 0, 0])


def test_measures_end_after_a_word_that_the_grammar_rules_out(many):
    errors = cascade.prediction_error(GRAMMAR, many, "a a b")
    divergences = cascade.divergence(GRAMMAR, many, "a a b", by="word")
    expected = [False, False, True, True] * 3
    assert errors.prediction_error.isna().tolist() == expected
    assert divergences.divergence.isna().tolist() == expected


def test_divergences_by_word_average_to_the_whole(many):
    text = GRAMMAR.sample(20, seed=3)
    means = cascade.divergence(GRAMMAR, many, text, by="word").groupby("seed").divergence.mean()
    assert means.tolist() == pytest.approx(cascade.divergence(GRAMMAR, many, text).divergence, 1e-4)


def test_entropy_reduction_stays_within_its_sentence():
    found = GRAMMAR.surprisal(["a b", "b"], entropy_reduction=True).entropy_reduction.fillna(-1)
    assert found.tolist() == pytest.approx([0.8112781, 0, -1, 0.8112781, -1])


def test_experiments_measure_them_by_position(tmp_path):
    data = {name: {"grammar": "reber", "sentences": 30} for name in ("train", "test")}
    metrics = [{"name": "prediction_error", "frequencies": True}]
    metrics += [{"name": name, "by": "position"} for name in ("divergence", "entropy")]
    study = {"seeds": 2, "data": data, "metric": metrics, "save_models": True}
    results = cascade.run(study, tmp_path)
    values = results.table.query("seed == 1").set_index(["metric", "test_set"]).value
    model, reber = results.model(seed=1), cascade.Grammar.load("reber")
    first = cascade.divergence(reber, model, reber.sample(1, seed=0), by="word").divergence[0]
    assert values["divergence", "test: position=1"] == pytest.approx(first, 1e-4)
    assert 0 < values["prediction_error", "test"] < 1


def test_a_subclass_with_a_vocabulary_has_every_measure():
    assert Fixed().surprisal("b a", entropy=True).iloc[:, 3:].to_numpy().tolist() == [
        pytest.approx([bits, 1.5]) for bits in (1, 2, 2)
    ]
    assert Fixed().next_word("a") == pytest.approx({"b": 0.5, "a": 0.25, "</s>": 0.25})


def test_a_subclass_without_one_has_surprisals_of_any_word():
    model = ByLength()
    assert model.surprisal(["owls hoot", "a"]).surprisal.tolist() == pytest.approx([4, 4, 1])
    pairs = cascade.MinimalPairs([("a", "bb"), ("ccc", "d"), ("e", "ff")])
    assert cascade.minimal_pair_accuracy(model, pairs).accuracy[0] == pytest.approx(2 / 3)
    with pytest.raises(cascade.CascadeError, match="ByLength has no vocabulary"):
        model.surprisal("owls", entropy=True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((0.5, 0.5), r"shape \(2, 2\); expected \(2, 3\)"),
        ((2, 1, 1), "none above 0"),
        ((0.1, 0.1, 0.1), "sum to 0.3"),
    ],
)
def test_a_wrong_answer_of_a_subclass_is_refused(row, message):
    with pytest.raises(cascade.CascadeError, match=f"Fixed.log_probabilities returned.*{message}"):
        Fixed(row).perplexity("a")


def test_a_subclass_is_told_what_to_define():
    with pytest.raises(cascade.CascadeError, match="must define log_probabilities"):
        type("Empty", (cascade.LanguageModel,), {})().perplexity("a")
