import subprocess
import sys

import numpy as np
import pytest

import cascade


def test_weights_are_named_and_shaped_as_documented():
    net = cascade.Network("6/4/3R/5", init_range=0.5)
    assert {name: w.shape for name, w in net.weights.items()} == {
        "0.weight": (4, 6),
        "0.bias": (4,),
        "1.weight": (3, 4),
        "1.recurrent": (3, 3),
        "1.bias": (3,),
        "2.weight": (5, 3),
        "2.bias": (5,),
    }
    assert 0.4 < max(np.abs(w).max() for w in net.weights.values()) <= 0.5
    assert net.architecture == "6/4/3R/5"


def test_a_hand_computed_network():
    net = cascade.Network("2/1R/1", activation="logistic", output="linear")
    net.set_weights(
        {
            "0.weight": [[1, -1]],
            "0.recurrent": [[2]],
            "0.bias": [0],
            "1.weight": [[3]],
            "1.bias": [1],
        }
    )
    first = 1 / (1 + np.exp(-(1 + 2 * 0.5)))
    second = 1 / (1 + np.exp(-2 * first))
    np.testing.assert_allclose(
        net.forward([0, -1])[:, 0], [3 * first + 1, 3 * second + 1], rtol=1e-6
    )


def test_orthogonal_recurrent_weights():
    r = cascade.Network("2/40R/2", init="orthogonal").weights["0.recurrent"]
    np.testing.assert_allclose(r @ r.T, np.eye(40), atol=1e-5)


@pytest.mark.parametrize("part", [None, "primary", 2])
def test_a_sequence_can_go_on_from_its_state(part):
    inputs = np.random.default_rng(0).normal(size=(700, 3))
    net = (
        cascade.Network("3/4R/5/2R/3", output="linear")
        .add_stage(2)
        .fit([inputs], [inputs], update_every=20)
    )
    start, state = net.forward(inputs[:9], return_state=True, part=part)
    rest = net.forward(inputs[9:], state=state, part=part)
    np.testing.assert_array_equal(np.vstack([start, rest]), net.forward(inputs, part=part))


def test_hidden_layers_and_ragged_ids():
    net = cascade.Network("3/4/2R/3")
    outputs, (first, second) = net.forward([{0, 2}, set(), {1}], return_hidden=True)
    np.testing.assert_allclose(outputs, net.forward([[1.0, 0, 1], [0, 0, 0], [0, 1, 0]]), atol=1e-6)
    np.testing.assert_allclose(first[1], np.tanh(net.weights["0.bias"]), atol=1e-6)
    assert second.shape == (3, 2)
    assert net.forward([]).shape == (0, 3)


def test_it_learns_sequential_xor():
    bits = np.random.default_rng(0).integers(0, 2, (200, 8))
    targets = np.where(np.arange(8) == 0, -1, bits ^ np.roll(bits, 1, axis=1))
    net = cascade.Network("2/8R/2").fit(bits, targets, epochs=40, learning_rate=0.03)
    assert net.forward([0, 1, 1, 0, 0]).argmax(axis=1)[1:].tolist() == [1, 0, 1, 0]


def test_extreme_net_inputs_keep_the_loss_exact(isa):
    net = cascade.Network("1/2")
    net.set_weights({"0.weight": [[500], [-500]], "0.bias": [0, 0]})
    assert net.gradients([{0}], [1])[0] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("notation", "message"),
    [
        ("", "inputs, any hidden"),
        ("5", "inputs, any hidden"),
        ("2/4/1", "softmax over one unit"),
        ("5//3", "found ''"),
        ("5/0/3", "found '0'"),
        ("5/3X/2", "'3X'"),
        ("5R/3", "only hidden"),
        ("5/-3/2", "'-3'"),
        ("5/99999R/2", "limit is 16,384"),
        ("9999999/2", "limit is 2,000,000"),
        ("2/" * 70 + "2", "limit is 64"),
        (5, "found the layers 5"),
    ],
)
def test_a_malformed_architecture_is_explained(notation, message):
    with pytest.raises(cascade.CascadeError, match=message):
        cascade.Network(notation)


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        (
            [[0, 1], [2, 7]],
            [[0, 0], [0, 0]],
            "sequence 1, step 1: found 7 among the input ids; expected 0 to 2",
        ),
        ([[0]], [[-2]], "found -2 among the target ids"),
        ([[2**40]], [[0]], "1099511627776"),
        ([[0, 1]], [[0]], "2 inputs and 1 targets"),
        ([[0], [1]], [[0]], "2 sequences of inputs and 1"),
        ([0, 1], [0, 1], "list of sequences"),
        ([np.zeros((2, 4))], [[0, 1]], r"float64 shaped \('steps', 4\).*\(steps, 3\)"),
        ([[0.0, 1.0]], [[0, 1]], "float64"),
        ([["a"]], [[0]], "<U1"),
        ([np.eye(3, dtype=int)], [[0, 1, 0]], "values or ids"),
        ([[[0.0, np.inf, 0.0]]], [[0]], "found inf among the input values"),
        ([[0]], [[[np.inf, 1.0]]], "found inf among the target values"),
        ([[[1, -1, 1]]], [[0]], "values or ids"),
        ([[0]], [[[-1.0, 1.0]]], "cross-entropy expects 0 to 1"),
        ([[0]], [[-1]], "no step has a target"),
        ([], [], "no steps"),
    ],
)
def test_bad_data_is_explained(inputs, targets, message):
    with pytest.raises(cascade.CascadeError, match=message):
        cascade.Network("3/2R/2").fit(inputs, targets)


def test_bad_weights_and_states_change_nothing():
    net = cascade.Network("3/2R/2")
    before = net.forward([0])
    for weights, message in [
        ({"0.weight": np.zeros((3, 2))}, r"\(3, 2\).*\(2, 3\)"),
        ({"0.bias": [0, 0], "1.bias": [np.nan, 0]}, "not finite"),
        ({"0.weights": 1}, "did you mean"),
    ]:
        with pytest.raises(cascade.CascadeError, match=message):
            net.set_weights(weights)
    with pytest.raises(cascade.CascadeError, match="state of 2 values"):
        net.forward([0], state=[0, 0, 0])
    np.testing.assert_array_equal(net.forward([0]), before)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("CASCADE_ISA", "mmx")
    with pytest.raises(cascade.CascadeError, match=r"'mmx'.*baseline"):
        cascade.Network("2/2").forward([0])


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and affinity")
def test_a_memory_cap_and_cpu_affinity_are_respected():
    program = """
import os, resource, numpy as np, psutil, cascade
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
print(cascade.info()["threads"])
net = cascade.Network("2/2000R/2")
cap = psutil.Process().memory_info().vms + (1 << 30)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
long = np.zeros((1, 1_000_000), int)
for work in (lambda: cascade.Network("100000/4000R/100000"), lambda: cascade.Population(net, 1000),
             lambda: net.fit(long, long, update_every=None),
             lambda: net.forward(long[0], return_hidden=True)):
    try:
        work()
    except cascade.CascadeError as error:
        print(error)
"""
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert lines[0] == "1"
    assert ["MB of memory" in line for line in lines[1:]] == [True] * 4
