"""The stages and the gate of a cascade that is told nothing of them."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

import cascade
from cascade import Each

pytestmark = pytest.mark.filterwarnings("error")

WHOLE = cascade.Grammar.load("l3-test")
GAPPY = cascade.Grammar.load("l3-train").sample(1500, seed=1)


def test_a_cascade_without_stages_gets_those_of_auto(sentences):
    def fitted(model):
        return pickle.loads(pickle.dumps(model)).fit(sentences, epochs=2)

    auto, primary = fitted(cascade.Cascade(clusters="auto")), fitted(cascade.Predictor("3R"))
    assert fitted(cascade.Cascade()).surprisal(sentences).equals(auto.surprisal(sentences))
    for model in (cascade.Population(cascade.Cascade(), 2), cascade.Cascade.from_primary(primary)):
        assert fitted(model).stages == auto.stages == ["nested", "loose"]
    assert fitted(cascade.Cascade().add_stage(2)).stages == ["2"]
    assert fitted(cascade.Cascade(clusters=[])).stages == []
    assert set(fitted(cascade.Cascade(gate="uniform")).gate.values()) == {1 / 3}


def test_what_auto_cannot_do_is_refused_at_once(sentences):
    with pytest.raises(cascade.CascadeError, match="number of clusters"):
        cascade.Cascade(segmentation="information")
    with pytest.raises(cascade.CascadeError, match="no stages yet"):
        cascade.Learner(cascade.Cascade(vocabulary=sentences.words))


def test_with_k_given_the_gate_fills_gaps():
    model, test = cascade.Cascade(clusters=[3, 5, 10]).fit(GAPPY), WHOLE.sample(500, seed=2)
    primary, gate = (cascade.divergence(WHOLE, part, test) for part in (model.primary, model))
    assert gate < 0.6 * primary


def test_with_k_given_the_gate_does_no_harm_to_text_without_gaps():
    model = cascade.Cascade(clusters=[3, 5, 10]).fit(WHOLE.sample(1500, seed=1))
    test = WHOLE.sample(500, seed=2)
    assert model.perplexity(test) < 1.02 * model.primary.perplexity(test)


def test_only_stages_that_have_started_in_a_sound_member_have_a_share():
    def look(model):
        shares.append(model.gate["3"].tolist())

    shares = []
    many = cascade.Population(cascade.Cascade("6R", clusters=3, delay=1.5, activation="relu"), 2)
    with pytest.warns(cascade.CascadeWarning, match="1 of 2 members diverged"):
        rates = Each([0.001, 1e9])
        many.fit(GAPPY, epochs=2, optimizer="sgd", clip=None, learning_rate=rates, callback=look)
    assert shares[0] == [0, 0] and shares[1][0] > 0 == shares[1][1]


@pytest.mark.parametrize("clusters", [None, 5])
def test_a_little_more_text_leaves_the_gate_and_as_much_again_sets_it(clusters):
    model = cascade.Cascade("8R", clusters=clusters, vocabulary=WHOLE.vocabulary)
    gate = model.fit(GAPPY, epochs=5).gate
    model, whole = pickle.loads(pickle.dumps(model)), WHOLE.sample(1500, seed=1)
    assert model.fit(GAPPY[:1], epochs=1).fit(GAPPY[:9], epochs=1).gate == gate
    assert model.fit(whole, epochs=0).gate == gate
    assert model.fit(whole, epochs=5).gate != gate


def test_a_new_stage_has_the_gate_set_from_however_little_text():
    model = cascade.Cascade("8R", clusters=5).fit(GAPPY, epochs=2)
    before = model.gate["primary"]
    after = model.add_stage(2).fit(GAPPY[:300], epochs=2).gate
    model.set_gate("auto", GAPPY[:300])
    assert after == model.gate and after["primary"] != before


def test_a_trained_model_gets_the_auto_gate_from_the_text_that_it_is_shown():
    auto, later = (
        cascade.Cascade("8R", clusters=5, gate=gate).fit(GAPPY, epochs=5)
        for gate in ("auto", "uniform")
    )
    later.set_gate("auto", GAPPY)
    assert later.gate == auto.gate


def test_a_stage_that_a_learner_starts_has_a_share(sentences):
    model = cascade.Cascade("4R", clusters=2).fit(sentences, epochs=2)
    learner = cascade.Learner(model.add_stage(3, delay_steps=20))
    assert learner.model().gate == pytest.approx(model.gate)
    for pair in pairwise(np.concatenate(list(sentences[:30])).tolist()):
        learner.observe(*pair)
    assert learner.model().gate["3"] == pytest.approx(1 / 3)
