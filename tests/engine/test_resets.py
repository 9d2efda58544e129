import pickle
from itertools import pairwise

import numpy as np
import pytest

import cascade

ONE_WORD = ["a"] * 400


def resets_in(surprisals):
    """On one repeated word, a network gives the same surprisal wherever it starts afresh."""
    values = np.asarray(surprisals)[: len(ONE_WORD)]
    return np.flatnonzero(values == values[0])


def test_scoring_resets_after_each_number_of_steps_in_the_range():
    model = cascade.Predictor("5R", boundary="b", vocabulary=["a"], init_range=1)
    model.set_weights({"0.weight": np.ones((5, 2))})  # the boundary is read like the word
    gaps = np.diff(resets_in(model.surprisal([ONE_WORD], reset_every=(3, 5)).surprisal))
    assert set(gaps) == {3, 4, 5}
    assert min(np.bincount(gaps)[3:]) > len(gaps) / 5
    assert set(np.diff(resets_in(model.surprisal([ONE_WORD], reset_every=4).surprisal))) == {4}


def test_training_resets_at_random_within_the_range_and_anew_in_each_epoch():
    """One unit counts the steps since the last reset, so the loss tells the gaps."""

    def losses(reset_every, **options):
        net = cascade.Network("1/1R/1", activation="relu", output="linear")
        ones = {"0.weight": [[1]], "0.recurrent": [[1]], "1.weight": [[1]]}
        net.set_weights(ones | {"0.bias": [0], "1.bias": [0]})
        steps = [np.ones((6000, 1))], [np.zeros((6000, 1))]
        net.fit(*steps, epochs=5, learning_rate=0, reset_every=reset_every, **options)
        return net.history.value.to_numpy()

    threes, fours = (1 + 4 + 9) / 2, (1 + 4 + 9 + 16) / 2
    np.testing.assert_allclose(losses(3), threes / 3)
    np.testing.assert_allclose(losses((4, 4)), fours / 4)
    mixed = losses((3, 4))
    np.testing.assert_allclose(mixed, (threes + fours) / 7, rtol=0.02)
    assert len(set(mixed)) > 2
    assert list(losses((3, 4))) == list(mixed) != list(losses((3, 4), shuffle_seed=1))


def test_a_member_a_learner_and_a_saved_model_reset_alike(sentences, same_bits):
    options = {"reset_every": (2, 4), "carry_context": True, "update_every": 7}
    options |= {"learning_rate": 0.003, "weight_decay": 0}
    ordered = {"epochs": 2, "batch_size": 1, "shuffle_seed": None, "schedule": "constant"}
    blank = cascade.Predictor("4R", vocabulary=sentences.words, kernels="lanes", seed=1)
    learner = cascade.Learner(blank, **options)
    for _ in range(2):
        for words in sentences:
            for word, following in pairwise(["</s>", *words, "</s>"]):
                learner.observe(word, following)
            learner.end_episode()
        learner.end_epoch()
    member = cascade.Population(blank, 3).fit(sentences, **options, **ordered)[1]
    alone = blank.fit(sentences, **options, **ordered)
    same_bits(member, alone)
    same_bits(learner.model(), alone)
    assert pickle.loads(pickle.dumps(alone)).options["reset_every"] == (2, 4)


def test_validation_scoring_and_the_next_word_agree(sentences):
    model = cascade.Predictor("4R").fit(sentences, valid=sentences, reset_every=[1, 3], epochs=1)
    loss = model.history.query("metric == 'valid_loss'").value.item()
    assert np.log(model.perplexity(sentences)) == pytest.approx(loss, rel=1e-5)
    words = max(sentences, key=len)
    bits = [-np.log2(model.next_word(words[:i])[word]) for i, word in enumerate(words)]
    np.testing.assert_allclose(bits, model.surprisal([words]).surprisal[:-1], rtol=1e-5)


@pytest.mark.parametrize("bad", [(4, 3), (1, 2, 3), (), (0, 2), (2.5, 3), "3", 0])
def test_a_bad_range_is_refused(bad, sentences):
    with pytest.raises(cascade.CascadeError, match="reset_every is"):
        cascade.Predictor("2R").fit(sentences, reset_every=bad)
