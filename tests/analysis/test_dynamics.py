import copy

import numpy as np
import pytest
from scipy.optimize import brentq

import cascade
from cascade.analysis import fixed_points
from cascade.analysis.dynamics import System
from cascade.analysis.subject import subject_of
from cascade.prediction import scorer_of


def network_with(recurrent, activation="tanh"):
    units = len(recurrent)
    network = cascade.Network(f"1/{units}R/2", activation=activation)
    network.set_weights({"0.recurrent": recurrent, "0.bias": np.zeros(units)})
    return network


def test_two_bistable_units_have_nine_points():
    points = fixed_points(network_with([[2.0, 0], [0, 3]]), None)
    assert [p.kind for p in points] == ["attractor"] * 4 + ["saddle"] * 4 + ["repeller"]
    x, y = (brentq(lambda h, w=w: np.tanh(w * h) - h, 0.1, 1) for w in (2, 3))
    np.testing.assert_allclose(abs(points[0].state), [x, y], atol=1e-9)
    np.testing.assert_allclose(points[0].eigenvalues, [2 * (1 - x * x), 3 * (1 - y * y)])
    np.testing.assert_allclose(points[-1].eigenvalues, [3, 2])
    np.testing.assert_allclose(abs(points[-1].eigenvectors), [[0, 1], [1, 0]])


def test_a_spiral_has_complex_eigenvalues():
    (point,) = fixed_points(network_with([[0.3, -0.4], [0.4, 0.3]]), None)
    np.testing.assert_allclose(
        sorted(point.eigenvalues, key=np.imag), [0.3 - 0.4j, 0.3 + 0.4j], 1e-6
    )


def test_rectified_units_that_run_away_or_stand_still():
    runaway = network_with([[1e3]], "relu")
    runaway.set_weights({"0.weight": [[1.0]]})
    assert fixed_points(runaway, {0}) == []
    line = fixed_points(network_with([[1.0]], "relu"), None)
    assert line[-1].kind == "neutral"


@pytest.mark.parametrize(
    ("layers", "activation"),
    [
        ("3/4/3R/2", "logistic"),
        ("3/3R/4/2R/3/2", "tanh"),
        ("3/5R/2", "relu"),
        ("3/40R/2", "tanh"),
        ("3/4GRU/2", "relu"),
        ("3/2/3LSTM/4/2R/2GRU/2", "logistic"),
    ],
)
def test_the_core_returns_to_each_point_with_that_jacobian(layers, activation):
    network, inputs = cascade.Network(layers, activation=activation, init_range=0.4), [0, 2, 1]

    def after(state):
        return network.forward(inputs, state=state, return_state=True)[1].astype(float)

    points = fixed_points(network, inputs)
    assert points
    for point in points:
        np.testing.assert_allclose(after(point.state), point.state, atol=1e-5)
        nudges = 1e-3 * np.eye(len(point.state))
        slopes = [(after(point.state + d) - after(point.state - d)) / 2e-3 for d in nudges]
        np.testing.assert_allclose(point.jacobian, np.transpose(slopes), atol=2e-3)
        vectors = point.eigenvectors
        np.testing.assert_allclose(point.jacobian @ vectors, vectors * point.eigenvalues, atol=1e-9)
        assert point.states.shape == (3, len(point.state))


def test_a_vector_holds_as_its_id_does():
    network = cascade.Network("3/2R/2")
    np.testing.assert_allclose(
        fixed_points(network, [0.0, 1.0, 0.0])[0].state, fixed_points(network, 1)[0].state
    )


@pytest.mark.parametrize("part", ["primary", "3", "ideal"])
def test_repeated_words_settle_on_a_listed_cycle(staged, part):
    staged = copy.deepcopy(staged)  # a trained network need not settle; a contracting one must
    recurrent = {k: w for k, w in staged.part(part).weights.items() if k.endswith("recurrent")}
    staged.part(part).set_weights({k: 0.8 * w / np.linalg.norm(w, 2) for k, w in recurrent.items()})
    states = cascade.analysis.hidden_states(staged, ["cats see " * 100], part=part)
    end = states.filter(like="unit_").to_numpy()[-4:]
    points = fixed_points(staged, "cats see cats see", part=part)
    assert min(abs(point.states - end).max() for point in points) < 1e-4


def test_a_stage_takes_words_or_clusters(staged):
    stage = staged.stage("ideal")
    cluster = int(stage.segment("see")[1])
    assert fixed_points(stage, cluster)[0].state.tolist() == (
        fixed_points(stage, "see")[0].state.tolist()
    )


def test_a_transducer_rests_without_input(pairs):
    model = cascade.Transducer("4R", vocabulary=pairs, init="uniform", init_range=0.2)
    (point,) = fixed_points(model, None)
    w = model.weights
    np.testing.assert_allclose(np.tanh(w["0.recurrent"] @ point.state + w["0.bias"]), point.state)


@pytest.mark.parametrize("classes", [None, 3])
def test_the_decision_is_the_models_likeliest_word(classes):
    words = [f"w{n}" for n in range(12)]
    model = cascade.Predictor("3R/4", vocabulary=words, softmax_classes=classes, init_range=3)
    states = cascade.analysis.hidden_states(model, [words], layer=0).filter(like="unit_")
    decided = System(subject_of(model)).scores(states.to_numpy(float)).argmax(axis=1)
    assert list(decided) == list(scorer_of(model).best_words(scorer_of(model).encode([words]))[0])


@pytest.mark.parametrize(
    ("layers", "inputs", "message"),
    [
        ("3/2/2", 0, "no recurrent layer"),
        ("3/2R/2", 3, "3"),
        ("3/2R/2", [], "no input to hold"),
        ("3/2R/2", "word", "expected integer ids"),
        ("1/2R/2", 0, "values or ids"),
        ("1/2049R/2", None, "the limit is 2,048"),
    ],
)
def test_mistakes_are_named(layers, inputs, message):
    with pytest.raises(cascade.CascadeError, match=message):
        fixed_points(cascade.Network(layers), inputs)


def test_ids_can_be_held_and_shown_as_sets(tmp_path):
    inputs, targets = [[{0, 1}, set(), {1}]] * 9, [[0, 1, 0]] * 9
    network = cascade.Network("2/2R/2").add_stage(2).fit(inputs, targets, epochs=3)
    for part in ("primary", 2):
        as_sets, as_values = (
            fixed_points(network, held, part=part)[0].state
            for held in ([{0, 1}, {1}], [[1.0, 1.0], [0.0, 1.0]])
        )
        np.testing.assert_allclose(as_sets, as_values)
    assert cascade.analysis.hidden_states(network, inputs).word[:3].tolist() == [
        "0+1",
        "(none)",
        "1",
    ]
    cascade.analysis.analyze(network, inputs, tmp_path / "page.html")
    assert "0+1" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_an_lstm_rests_where_its_cell_gains_what_it_forgets():
    network = cascade.Network("1/1LSTM/2")
    network.set_weights({"0.recurrent": np.zeros((4, 1)), "0.bias": [0, np.log(19), 1, 0]})
    (point,) = fixed_points(network, None)
    c = 0.5 * np.tanh(1) / (1 - 0.95)
    np.testing.assert_allclose(point.state, [0.5 * np.tanh(c), c], rtol=1e-5)
    np.testing.assert_allclose(point.eigenvalues, [0.95, 0], atol=1e-6)
