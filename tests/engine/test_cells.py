"""GRU and LSTM layers go wherever an Elman layer does."""

import pickle

import numpy as np
import pytest

import cascade
from cascade import reference

each_cell = pytest.mark.parametrize("cell", ["GRU", "LSTM"])


def cascade_of(cell, **options):
    return cascade.Cascade(f"5{cell}/4R", clusters=3, cascade_hidden=f"3{cell}", **options)


def test_the_notation_ignores_case_and_the_weights_are_shaped_as_in_pytorch():
    net = cascade.Network("2/3gru/5Lstm/2")
    assert net.architecture == "2/3GRU/5LSTM/2"
    assert {name: w.shape for name, w in net.weights.items()} == {
        **{"0.weight": (9, 2), "0.recurrent": (9, 3), "0.bias": (9,), "0.recurrent_bias": (3,)},
        **{"1.weight": (20, 3), "1.recurrent": (20, 5), "1.bias": (20,)},
        **{"2.weight": (2, 5), "2.bias": (2,)},
    }


@each_cell
def test_a_member_has_the_bits_that_it_would_have_alone(isa, cell, sentences, same_bits):
    options = {"epochs": 2, "valid": sentences[:20], "window": 3, "update_every": 2}
    many = cascade.Population(cascade_of(cell), 19).fit(sentences, threads=2, **options)
    assert many.kernels == "lanes"
    same_bits(many[17], cascade_of(cell, seed=17, kernels="lanes").fit(sentences, **options))


@each_cell
def test_a_stored_model_trains_on_with_the_same_bits(cell, sentences, same_bits):
    model = cascade_of(cell).fit(sentences, epochs=2, dropout=0.2, carry_context=True)
    twin = pickle.loads(pickle.dumps(model))
    same_bits(model.fit(sentences, **model.options), twin.fit(sentences, **twin.options))


@each_cell
def test_a_state_steps_and_branches(cell):
    net, inputs = cascade.Network(f"3/4{cell}/2R/3"), [0, 2, 1, 1]
    state, expected = cascade.State(net), reference.Network(net.weights).forward(inputs)
    first = [state.step(u) for u in inputs[:2]]
    branch = state.copy()
    state.reset()
    np.testing.assert_allclose(first + [branch.step(u) for u in inputs[2:]], expected, atol=1e-6)
    np.testing.assert_allclose(state.step(inputs[0]), expected[0], atol=1e-6)
    assert [len(layer) for layer in state.hidden] == [4, 2]


@each_cell
def test_a_learner_gives_the_bits_of_a_fit(cell):
    inputs, targets = np.random.default_rng(0).integers(0, 3, (2, 6, 7))
    net = cascade.Network(f"3/4{cell}/3")
    options = {"update_every": 4, "window": 3, "learning_rate": 0.003}
    learner = cascade.Learner(net, **options)
    for episode in zip(inputs, targets, strict=True):
        for u, t in zip(*episode, strict=True):
            learner.observe(u, t)
        learner.end_episode()
    learner.end_epoch()
    net.fit(
        inputs, targets, epochs=1, batch_size=1, shuffle_seed=None, schedule="constant", **options
    )
    np.testing.assert_equal(learner.model().weights, net.weights)


@each_cell
@pytest.mark.parametrize("feedback", [False, True])
def test_a_transducer_learns_to_reverse(cell, feedback):
    pairs = cascade.Pairs([(f"{a} {b}", "rev", f"{b} {a}") for a in "abc" for b in "abc"])
    model = cascade.Transducer(f"12{cell}", feedback=feedback)
    model.fit(pairs, epochs=300, learning_rate=0.03)
    assert cascade.transformation_accuracy(model, pairs).exact[0] == 1


def test_the_command_trains_cells(command, sentences, tmp_path):
    sentences.save(tmp_path / "text.txt")
    options = ["--hidden", "4/5lstm", "--clusters", 2, "--cascade-hidden", "3gru"]
    assert command("train", tmp_path / "text.txt", "-o", tmp_path / "m", *options)[0] == 0
    model = cascade.load(tmp_path / "m")
    assert model.architecture == "9/4/5LSTM/9"
    assert model.stage(2).weights["0.recurrent"].shape == (9, 3)


@pytest.mark.parametrize("hidden", ["190R", "109GRU", "97LSTM"])
def test_a_wide_layers_batch_has_the_gradient_of_its_sequences(isa, hidden):
    # A batch goes through a packed copy of the recurrent matrix, and a lone sequence does not.
    random, net = np.random.default_rng(0), cascade.Network(f"5/{hidden}/4")
    inputs = [random.integers(0, 5, n) for n in random.integers(4, 9, 11)]
    targets = [random.integers(0, 4, len(x)) for x in inputs]
    before, each = (
        net.weights,
        [net.gradients(*pair)[1] for pair in zip(inputs, targets, strict=True)],
    )
    net.fit(inputs, targets, epochs=1, optimizer="sgd", learning_rate=1, clip=None)
    for name, after in net.weights.items():
        np.testing.assert_allclose(before[name] - after, sum(g[name] for g in each), atol=2e-5)
