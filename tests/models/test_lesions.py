import pickle

import numpy as np
import pytest

import cascade

STEPS = np.random.default_rng(0).normal(size=(6, 3))
TEXT = cascade.Grammar.load("reber").sample(60, seed=0)


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
@pytest.mark.parametrize("cell", ["", "R", "GRU", "LSTM"])
def test_a_removed_unit_is_silent_and_stays_so(cell, activation):
    net = cascade.Network(f"3/5{cell}/4/2", activation=activation)
    net.fit([STEPS], [[0, 1] * 3], epochs=3, valid=([STEPS], [[0, 1] * 3]))
    before = net.weights
    hurt = net.lesion(units=[1, 3])
    assert all(np.array_equal(w, before[name]) for name, w in net.weights.items())
    assert np.array_equal(hurt.weights["1.weight"], before["1.weight"] * [1, 0, 1, 0, 1])
    for _ in range(2):
        hidden = hurt.forward(STEPS, return_hidden=True)[1][0]
        assert abs(hidden[:, [1, 3]]).max() < 1e-30 < abs(hidden).max()
        hurt.fit([STEPS], [[0, 1] * 3], epochs=3, valid=([STEPS], [[0, 1] * 3]))


def test_inputs_and_connections_can_be_removed():
    net = cascade.Network("3/10R/2")
    assert np.array_equal(
        net.lesion("input", units=2).forward(STEPS), net.forward(STEPS * [1, 1, 0])
    )
    cut = net.lesion(weights="0.weight", connections=[(7, 2)]).weights["0.weight"]
    assert np.argwhere(cut == 0).tolist() == [[7, 2]]
    assert (net.lesion(weights="0.recurrent", share=0.3).weights["0.recurrent"] == 0).sum() == 30


def test_each_member_or_copy_has_its_own_lesion():
    net = cascade.Network("3/20/2")
    many = net.lesion(share=cascade.Each([0, 0.25, 0.25, 1]), seed=3)
    lost = many.weights["1.weight"][:, 0] == 0
    assert lost.sum(axis=1).tolist() == [0, 5, 5, 20] and (lost[1] != lost[2]).any()
    assert many.members.lesion_share.tolist() == [0, 0.25, 0.25, 1]
    assert not many.lesion(units=iter(range(20))).weights["1.weight"].any()
    added = cascade.Population.of([net] * 50).lesion(weight_noise=0.5).weights
    assert (added["0.weight"] - net.weights["0.weight"]).std(axis=0).mean() == pytest.approx(
        0.5, 0.05
    )
    assert (added["0.bias"] == net.weights["0.bias"]).all()


def test_a_lesion_reaches_the_stages_and_a_factored_softmax():
    model = cascade.Cascade("6/6R", clusters=3, softmax_classes=3).fit(TEXT, valid=list(TEXT))
    hurt = model.lesion(share=1)
    assert set(cascade.analysis.cluster_words(hurt.stage(3), TEXT).cluster) != set(
        cascade.analysis.cluster_words(model.stage(3), TEXT).cluster
    )
    blind = model.lesion(1, share=1).primary.distributions(TEXT[:3])
    assert np.ptp(blind.to_numpy(), axis=0).max() == 0
    assert not model.lesion(part=3, share=1).stage(3).weights["0.weight"].any()


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
def test_noise_is_normal_fresh_at_each_step_and_kept_in_the_file(kernels):
    net = cascade.Network("1/21/21/2", kernels=kernels)
    net.set_weights({name: 0 * value for name, value in net.weights.items()})
    noisy, steps = net.lesion(noise=0.2, seed=1), np.zeros((2000, 1))
    found = np.arctanh(np.hstack(noisy.forward(steps, return_hidden=True)[1])) / 0.2
    assert (found.mean(), found.std(), (found**4).mean()) == pytest.approx((0, 1, 2.9), abs=0.08)
    assert abs(np.corrcoef(np.hstack([found[1:], found[:-1]]).T) - np.eye(84)).max() < 0.11
    again = pickle.loads(pickle.dumps(noisy)).forward(steps, return_hidden=True)[1][0]
    assert np.array_equal(np.arctanh(again) / 0.2, found[:, :21])
    other = net.lesion(noise=0.2, seed=2).forward(steps, return_hidden=True)[1][0]
    assert not np.array_equal(again, other)
    with pytest.warns(cascade.CascadeWarning, match="applies only to scoring"):
        cascade.State(noisy)


def test_noise_in_testing_costs_a_word_model_more_the_more_there_is():
    model = cascade.Predictor("8R").fit(TEXT, epochs=60, learning_rate=0.02)
    found = model.lesion(noise=cascade.Each([0, 0.5, 3])).perplexity(list(TEXT)).perplexity
    assert model.perplexity(list(TEXT)) == pytest.approx(found[0]) and found.is_monotonic_increasing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "found no damage"),
        ({"weights": "0.weight", "noise": 1}, "pass weight_noise"),
        ({"share": cascade.Each([])}, "an empty Each"),
        ({"share": 20}, "expected 0 to 1"),
        ({"layer": 1, "share": 0.1}, "from 0 to 0"),
        ({"units": [4]}, "expected 0 to 3"),
        ({"weights": "0.weights", "share": 0.1}, "did you mean '0.weight'"),
        ({"connections": [(0, 0)]}, "needs one matrix"),
        ({"share": cascade.Each([0, 1]), "seed": cascade.Each([1])}, "one for each member"),
    ],
)
def test_a_mistaken_lesion_is_refused(options, message):
    with pytest.raises(cascade.CascadeError, match=message):
        cascade.Network("3/4R/2").lesion(**options)
