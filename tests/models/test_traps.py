"""Calls that look right and are not get a warning; those that are right get none."""

import copy
import inspect
import os
import pickle
import signal
import threading

import numpy as np
import pytest

import cascade
from cascade import CascadeError, CascadeWarning

pytestmark = pytest.mark.filterwarnings("error::cascade.CascadeWarning")

STEPS = [[0, 1, 2, 0, 1], [2, 1], [1]] * 9


def test_a_population_of_a_trained_model_says_that_it_starts_afresh(sentences):
    with pytest.warns(CascadeWarning, match="start untrained"):
        many = cascade.Population(cascade.Predictor("2R").fit(sentences, epochs=2), 2)
    assert many.epochs == 0
    learner = cascade.Learner(cascade.Network("2/2R/2"), update_every=1)
    learner.observe(0, 1)
    with pytest.warns(CascadeWarning, match="start untrained"):
        cascade.Population(learner.model(), 2)


def test_a_population_has_what_a_subclass_of_its_model_adds_or_changes():
    class Deciding(cascade.Network):
        def forward(self, inputs):
            return super().forward(inputs).argmax(axis=-1)

        def briefly(self):
            return self.fit(STEPS, STEPS, epochs=1)

    many = cascade.Population(Deciding("3/4R/3"), 2)
    assert many.briefly() is many
    assert (many.epochs, many.forward([0, 1, 2]).shape) == (1, (2, 3))


def test_a_kept_epoch_has_the_gate_of_its_time():
    net = cascade.Network("3/4R/3").fit(STEPS, STEPS, epochs=1, keep=[1]).add_stage(2)
    net.fit(STEPS, STEPS, epochs=3, keep=[3]).set_gate({"primary": 1, 2: 3})
    assert net.at(1).fit(STEPS, STEPS, epochs=1).gate == {"primary": 1}
    assert net.at(3).fit(STEPS, STEPS, epochs=1).gate == {"primary": 0.5, "2": 0.5}


def test_copies_keep_a_users_attributes(sentences):
    for model in (cascade.NGram().fit(sentences), cascade.Population(cascade.Predictor(), 2)):
        model.label = "mine"
        assert copy.copy(model).label == pickle.loads(pickle.dumps(model)).label == "mine"


def test_a_copy_of_a_population_has_its_own_weights(sentences):
    many = cascade.Population(cascade.Predictor("2R"), 2).fit(sentences, epochs=1)
    before = many.weights["0.bias"]
    assert copy.copy(many).fit(sentences, epochs=1).epochs == 2
    assert many.epochs == 1
    assert (many.weights["0.bias"] == before).all()


def test_a_population_has_real_methods_but_only_those_of_its_kind():
    kinds = cascade.Network, cascade.Cascade, cascade.Transducer
    names = {name for kind in kinds for name in dir(kind) if not name.startswith("_")}
    for name in names - {"seed", "gradients", "from_primary", "boundary", "tokenizer"}:
        assert inspect.getdoc(getattr(cascade.Population, name)), name
    many = cascade.Population(cascade.Predictor("2R"), 2)
    assert [hasattr(many, name) for name in ("fit", "stages", "forward", "transform")] == [
        1,
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("make", [cascade.Predictor, cascade.Cascade])
def test_a_whole_network_in_place_of_the_hidden_layers_is_noticed(make):
    with pytest.warns(CascadeWarning, match="only the hidden layers.*'10R'"):
        make("27/10R/27")
    with pytest.warns(CascadeWarning, match="only the hidden layers.*'10R'"):
        make("3/10R/3").fit(["a b"], epochs=1)
    assert make("10/70R/10").fit(["a b"], epochs=1).architecture == "3/10/70R/10/3"


def test_a_list_of_sequences_is_not_taken_for_one_in_silence():
    net = cascade.Network("9/4R/3")
    for batch in (
        STEPS,
        [[0, 1, 1], [2, 2, 0]],
        [[4, 1, 7, 2], [8, 0, 3, 5]],
        [[5, 3, 8], [7, 2, 4, 1], [6]],
    ):
        with pytest.warns(CascadeWarning, match="forward_all"):
            assert net.forward(batch).shape == (len(batch), 3)
    for steps in ([[0], [1, 2], [], [3, 4, 8]], [[5, 1], [6, -1]], [0, 0, 1]):
        assert net.forward(steps).shape == (len(steps), 3)


@pytest.mark.parametrize("seeds", [None, 3])
def test_forward_all_is_forward_for_each_sequence(seeds):
    net = cascade.Network("3/4R/3").add_stage(2)
    net = (cascade.Population(net, seeds) if seeds else net).fit(STEPS, STEPS)
    batch = [*STEPS[:3], []]
    for part in (None, "primary", 2):
        for found, steps in zip(net.forward_all(batch, part=part), batch, strict=True):
            np.testing.assert_allclose(found, net.forward(steps, part=part), atol=1e-6)
    assert net.forward_all([]) == []


def test_a_networks_parts_are_models_of_their_own():
    net = cascade.Network("3/4R/3").add_stage(2, hidden="5R").fit(STEPS, STEPS)
    stage, steps = net.stage(2), STEPS[0]
    assert (net.primary.forward(steps) == net.forward(steps, part="primary")).all()
    assert (stage.forward(steps) == net.forward(steps, part=2)).all()
    assert stage.weights["0.recurrent"].shape == (5, 5)
    assert stage.associator_weights["0.weight"].shape == (3, 2)
    hidden = net.primary.forward(steps, return_hidden=True)[1][0]
    nearest = ((hidden[:, None] - stage.prototypes) ** 2).sum(axis=2).argmin(axis=1)
    assert list(stage.segment(steps)) == list(nearest)
    stage.set_weights({"0.bias": np.ones(5)})
    assert list(net.stage("2").weights["0.bias"]) == [1] * 5


@pytest.mark.parametrize("seeds", [None, 3])
@pytest.mark.parametrize("over_words", [False, True])
def test_set_gate_is_the_same_for_every_kind(over_words, seeds, sentences):
    model = cascade.Cascade("3R") if over_words else cascade.Network("3/3R/3")
    data = (sentences,) if over_words else (STEPS, STEPS)
    model.add_stage(2)
    model = (cascade.Population(model, seeds) if seeds else model).fit(*data)
    model.set_gate({"primary": 1, 2: 3})
    np.testing.assert_allclose(model.gate["2"], 0.75)
    model.set_gate(gate="fitted", valid=sentences if over_words else data)
    fitted = model.gate
    assert not np.isin(fitted["2"], [0.5, 0.75]).any()
    for uniform in (None, "uniform"):
        model.set_gate(uniform)
        np.testing.assert_allclose(model.gate["2"], 0.5)
    model.set_gate(fitted)
    later = pickle.loads(pickle.dumps(model)).fit(*data, epochs=1)
    np.testing.assert_allclose(later.gate["2"], fitted["2"])
    with pytest.warns(CascadeWarning, match="stays as it is"):
        model.set_gate("fitted")


def test_a_gate_is_not_fitted_on_outputs_that_are_no_probabilities():
    rows = [np.eye(3)]
    net = cascade.Network("3/3R/3", output="linear").add_stage(2)
    net.set_gate("fitted")
    with pytest.raises(CascadeError, match="needs ids as targets"):
        net.fit(rows, rows, valid=(rows, rows))
    assert net.epochs == 0


def test_swapped_arguments_to_a_metric_are_named(sentences):
    model, pairs = cascade.NGram().fit(sentences), cascade.MinimalPairs([("dogs", "cats")])
    for call in [
        lambda: cascade.entropy(sentences, model),
        lambda: cascade.class_accuracy(sentences, model),
        lambda: cascade.divergence(model, sentences, model),
        lambda: cascade.divergence(sentences, model, model),
        lambda: cascade.minimal_pair_accuracy(pairs, model),
        lambda: cascade.score_stimuli("stimuli.csv", model),
        lambda: cascade.transformation_accuracy(cascade.Pairs([("a", "b", "c")]), model),
    ]:
        with pytest.raises(CascadeError, match="expected a"):
            call()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.posix
def test_a_child_forked_during_another_threads_fit_does_not_hang(sentences):
    model, inside, forked = cascade.Predictor("2R"), threading.Event(), threading.Event()
    options = {"epochs": 1, "callback": lambda _: inside.set() or forked.wait()}
    thread = threading.Thread(target=model.fit, args=[sentences], kwargs=options)
    thread.start()
    inside.wait()
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            os._exit(model.fit(sentences, epochs=2).epochs)
        finally:
            os._exit(99)
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
