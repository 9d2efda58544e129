"""A later fit, or a Learner, goes on from where scoring stood, with the options that were given."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

import cascade
from cascade import CascadeError, Each

pytestmark = pytest.mark.filterwarnings("error")

GIVEN = {
    "optimizer": "sgd",
    "learning_rate": 0.01,
    "momentum": 0.5,
    "clip": None,
    "window": 3,
    "batch_size": 2,
    "update_every": 7,
    "carry_context": True,
    "reset_every": (9, 12),
    "shuffle_seed": 5,
    "dropout": 0.1,
    "stages": {"2": {"window": 2}},
}


def stored(model):
    return pickle.loads(pickle.dumps(model))


def taught(model, text, **options):
    learner = cascade.Learner(model, **options)
    for words in text:
        for word, following in pairwise(["</s>", *words, "</s>"]):
            learner.observe(word, following)
        learner.end_episode()
    learner.end_epoch()
    return learner.model()


def overfitted(model, sentences):
    """Its snapshot is from an early epoch."""
    model.fit(sentences[:6], valid=sentences, epochs=60, learning_rate=0.05, weight_decay=0)
    losses = model.history.query("metric == 'valid_loss' and part == 'primary'").value
    assert losses.iloc[-1] > losses.min() + 0.1
    return model


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
def test_training_goes_on_from_the_weights_that_scoring_used(kernels, sentences):
    blank = cascade.Cascade("12R", clusters=2, vocabulary=sentences.words, kernels=kernels)
    model = overfitted(blank, sentences)
    one = sentences[:1]
    for later in (
        stored(model).fit(one, epochs=1, learning_rate=0),
        taught(model, one, learning_rate=0),
    ):
        assert later.primary.perplexity(sentences) == model.primary.perplexity(sentences)
        np.testing.assert_equal(later.stage(2).weights, model.stage(2).weights)
        np.testing.assert_equal(
            later.stage(2).associator_weights, model.stage(2).associator_weights
        )


def test_the_optimiser_of_the_last_epoch_does_not_move_an_earlier_snapshot(sentences):
    model = overfitted(cascade.Predictor("12R", vocabulary=sentences.words), sentences)
    fresh = cascade.Predictor("12R", vocabulary=sentences.words)
    fresh.set_weights(model.weights)
    options = {"epochs": 1, "learning_rate": 0.01, "weight_decay": 0, "shuffle_seed": None}
    np.testing.assert_equal(*(each.fit(sentences, **options).weights for each in (model, fresh)))


def test_the_options_that_were_given_hold_on_also_through_a_file(sentences, same_bits):
    first = cascade.Cascade("3R", clusters=2).fit(sentences, epochs=2, **GIVEN)
    same_bits(
        stored(first).fit(sentences, epochs=1).fit(sentences, epochs=1),
        first.fit(sentences, epochs=1, **GIVEN).fit(sentences, epochs=1, **GIVEN),
    )
    changed = first.fit(sentences, epochs=1, window=4).options
    assert (changed["window"], changed["learning_rate"]) == (4, 0.01)


def test_none_clears_an_option(sentences):
    def blank():
        return cascade.Cascade("3R", clusters=2)

    usual = {"clip": 5, "shuffle_seed": "own"}  # for these two, None is a value
    model = blank().fit(sentences, epochs=1, **GIVEN)
    model.fit(sentences, epochs=1, **dict.fromkeys(GIVEN) | usual, frozen=[])
    plain = blank().fit(sentences, epochs=1).options | {"weight_decay": 0}
    assert stored(model).fit(sentences, epochs=1).options | {"stages": 0} == plain | {"stages": 0}
    assert "window" not in model.options["stages"]["2"]


def test_what_belongs_to_one_run_is_not_kept(sentences, tmp_path):
    calls, model = [], cascade.Predictor("3R")
    run = {"valid": sentences, "patience": 5, "select": "errors", "valid_every": 2, "keep": [1]}
    model.fit(sentences, epochs=2, callback=calls.append, checkpoint=tmp_path / "m", **run)
    options = model.fit(sentences).options
    assert (len(calls), cascade.load(tmp_path / "m").epochs) == (2, 2)
    assert options["epochs"] > 2
    assert (options["patience"], options["select"], options["valid_every"]) == (None, "loss", None)


def test_each_member_keeps_its_own_options(sentences):
    many = cascade.Population(cascade.Predictor("3R"), 3)
    many.fit(sentences, epochs=1, learning_rate=Each([0.1, 0.2, 0.3]))
    gathered = cascade.Population.of([many[2], many[0].lesion(units=[0])])
    for later, rates in [(stored(many)[1:], Each([0.2, 0.3])), (gathered, Each([0.3, 0.1]))]:
        assert later.fit(sentences, epochs=1).options["learning_rate"] == rates
    assert many[1].fit(sentences, epochs=1).options["learning_rate"] == 0.2


def test_a_learner_takes_the_options_that_suit_it_and_hands_all_on(sentences):
    model = cascade.Cascade("3R", clusters=2).fit(sentences, epochs=2, schedule="linear", **GIVEN)
    later = taught(model, sentences[:9], window=5)
    online = {"optimizer": "sgd", "learning_rate": 0.01, "update_every": 7, "window": 5}
    assert later.options.items() >= (online | {"schedule": "constant"}).items()
    again = later.fit(sentences, epochs=1).options
    assert again.items() >= (online | {"schedule": "linear", "batch_size": 2}).items()


@pytest.mark.parametrize("thaw", [None, []])
def test_a_frozen_primary_stays_so_until_it_is_thawed(thaw, sentences):
    model = cascade.Cascade("3R", clusters=2).fit(sentences, epochs=1, valid=sentences)
    before = model.primary.perplexity(sentences)
    model.fit(sentences, epochs=1, frozen="primary").fit(sentences, epochs=1)
    assert taught(model, sentences[:9]).primary.perplexity(sentences) == before
    assert model.primary.perplexity(sentences) == before
    assert model.fit(sentences, epochs=3, frozen=thaw).primary.perplexity(sentences) < before


@pytest.mark.parametrize("other", [{"carry_context": False}, {"reset_every": 2}])
def test_a_frozen_primary_is_not_scored_with_another_context(other, sentences):
    primary = cascade.Predictor("3R").fit(sentences, epochs=2, carry_context=True)
    model = cascade.Cascade.from_primary(primary).add_stage(2)
    with pytest.raises(CascadeError, match="frozen primary was trained with"):
        model.fit(sentences, epochs=1, frozen="primary", **other)
    model.fit(sentences, epochs=1, frozen="primary")
    assert model.primary.perplexity(sentences) == primary.perplexity(sentences)
